// The form for a new crawl. Each field with `data-option` is the API's option of that name.

import { post } from "./api.js";
import { ask, mistake } from "./dialogs.js";
import { byId, show, tell } from "./dom.js";
import { moment } from "./words.js";

const dialog = byId("start");
const form = dialog.querySelector("form");
const fields = form.elements;
const optionFields = [...form.querySelectorAll("[data-option]")];
// A home page stands for its site. Any other table than that of pages takes all of it by itself.
const FOR_A_SITE = { depth: 4 };
const credentials = [fields.headers, fields.curl];
// What was sent for the last crawl, without its credentials. It comes back if that crawl gets nothing.
let sent = null;
// The hosts that stood in the form when credentials were typed.
let credentialsFor = "";

const lines = (field) => field.value.split("\n").map((line) => line.trim()).filter(Boolean);

// As on the command line: http for an address or localhost, else https.
function withScheme(seed) {
  if (/^\w+:\/\//.test(seed)) return seed;
  return `${/^(.*@)?(localhost|[\d.]+|\[.*\])([:/?#]|$)/i.test(seed) ? "http" : "https"}://${seed}`;
}

function seeds() {
  const joined = lines(fields.seeds).find((line) => /^[^?]*[,;\s]https?:\/\//.test(line));
  if (joined) throw mistake(fields.seeds, `${joined} is several URLs. Put each on a line of its own.`);
  if (![fields.seeds, fields.recipe, fields.curl].some((field) => field.value.trim())) {
    throw mistake(fields.seeds, "give the page to start from.");
  }
  return lines(fields.seeds).map(withScheme);
}

function pairs(field, separator, example) {
  const pair = (line) => {
    const at = line.indexOf(separator);
    if (at < 1) throw mistake(field, `write each line as ${example}`);
    const [name, value] = [line.slice(0, at).trim(), line.slice(at + 1).trim()];
    if (!value && field === fields.headers) throw mistake(field, `${name} has no value.`);
    return [name, value];
  };
  return Object.fromEntries(lines(field).map(pair));
}

function valueOf(field) {
  if (field.type === "checkbox") return field.checked;
  if (!field.value.trim()) return null;
  if (field.type === "textarea") return lines(field);
  return field.type === "number" ? field.valueAsNumber : field.value.trim();
}

function suggested() {
  const urls = lines(fields.seeds).map(withScheme);
  const isSite = urls.length && urls.every((url) => /^\w+:\/\/[^/?#]+\/?$/.test(url));
  return isSite && fields.table.value === "pages" && !fields.recipe.value.trim() && !fields.depth.value && !fields.sitemap.checked ? FOR_A_SITE : {};
}

function suggest() {
  const { depth } = suggested();
  fields.depth.placeholder = depth ? `${depth}, for a whole site` : fields.recipe.value.trim() ? "The recipe's" : fields.table.value === "pages" ? "1" : "As needed";
}

async function start() {
  guardCredentials();
  const given = optionFields.map((field) => [field.name, valueOf(field)]).filter(([, value]) => value !== null);
  const crawl = await post("api/crawls", {
    seeds: seeds(),
    name: valueOf(fields.name),
    recipe: fields.recipe.value.trim() ? fields.recipe.value : null,
    variables: pairs(fields.variables, "=", "NAME=value."),
    headers: pairs(fields.headers, ":", "Name: value."),
    curl: fields.curl.value.trim() || null,
    options: { ...suggested(), ...Object.fromEntries(given) },
  });
  const kept = [...fields].filter((field) => field.name && !credentials.includes(field));
  sent = { crawlId: crawl.crawlId, values: kept.map((field) => [field, field.value, field.checked]) };
  clear();
  location.hash = crawl.crawlId;
}

function open(title, note) {
  show(byId("start-title"), title);
  tell(byId("start-note"), note);
  suggest();
  markSections();
  ask(dialog, start);
}

function clear() {
  form.reset();
  credentialsFor = "";
  for (const section of form.querySelectorAll("details")) section.open = false;
}

// A folded section says that it holds something.
function markSections() {
  const isSet = (field) => (field.type === "checkbox" ? field.checked !== field.defaultChecked : field.value.trim());
  for (const section of form.querySelectorAll("details")) {
    const count = [...section.querySelectorAll("[name]")].filter(isSet).length;
    tell(section.querySelector("summary .badge"), count > 0 && `${count} set`);
  }
}

const hosts = () => [...new Set(lines(fields.seeds).map((seed) => withScheme(seed).split("/")[2].split("@").at(-1)))].join();

// Credentials that were typed for one site must not follow the form to another.
function guardCredentials() {
  if (!credentialsFor || !hosts() || hosts() === credentialsFor || !credentials.some((field) => field.value.trim())) return;
  for (const field of credentials) field.value = "";
  tell(byId("start-note"), `The credentials for ${credentialsFor} were taken out, as the URL is now another site's.`);
  credentialsFor = "";
  markSections();
}

export function noteOutcome(crawl) {
  if (crawl.crawlId === sent?.crawlId) sent.hasFailed = Boolean(crawl.failure);
}

export function askForCrawl() {
  if (byId("start-title").textContent !== "New crawl") clear();
  if (sent?.hasFailed && !fields.seeds.value) for (const [field, value, checked] of sent.values) Object.assign(field, { value, checked });
  open("New crawl", "");
}

export function askToRunAgain(crawl, request) {
  clear();
  const headers = crawl.needs.filter((need) => need.startsWith("header ")).map((need) => `${need.slice("header ".length)}: `);
  const variables = Object.entries(request.variables).map(([name, value]) => `${name}=${crawl.needs.includes(`--var ${name}`) ? "" : value}`);
  const since = crawl.failure ? "" : request.options.since;
  const values = { table: "pages", ...request, ...request.options, variables, headers, since };
  for (const field of fields) {
    const value = values[field.name] ?? null;
    if (value === null) continue;
    if (field.type === "checkbox") field.checked = value;
    else field.value = Array.isArray(value) ? value.join("\n") : value;
  }
  const hadCredentials = headers.length > 0 || crawl.needs.some((need) => /^--(curl|cookies|var)/.test(need));
  const notes = [
    since && `It asks only for what has changed since the crawl of ${moment(crawl.createdAt)}.`,
    hadCredentials && "Credentials are never stored, so give them again.",
  ];
  byId("signing-in").open = hadCredentials;
  open("Run again", notes.filter(Boolean).join(" "));
}

form.oninput = ({ target }) => {
  if (credentials.includes(target)) credentialsFor = hosts();
  suggest();
  markSections();
};
fields.seeds.onchange = () => (credentialsFor ? guardCredentials() : credentials.some((field) => field.value) && (credentialsFor = hosts()));
fields.seeds.onkeydown = (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  form.requestSubmit();
};
