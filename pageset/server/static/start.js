// The form for a new crawl. Each field with `data-option` is the API's option of that name.

import { post } from "./api.js";
import { ask, mistake } from "./dialogs.js";
import { byId, show, tell } from "./dom.js";
import { isLive } from "./standing.js";
import { moment } from "./words.js";

const dialog = byId("start");
const form = dialog.querySelector("form");
const fields = form.elements;
const optionFields = [...form.querySelectorAll("[data-option]")];
// A home page stands for its site.
const FOR_A_SITE = { depth: 4 };
// The form keeps what it holds until the crawl that it started has got a page.
let started = null;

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
  if (field.type === "checkbox") return field.checked === field.defaultChecked ? null : field.checked;
  if (!field.value.trim()) return null;
  if (field.type === "textarea") return lines(field);
  return field.type === "number" ? field.valueAsNumber : field.value.trim();
}

function suggested() {
  const urls = lines(fields.seeds).map(withScheme);
  const isSite = urls.length && urls.every((url) => /^\w+:\/\/[^/?#]+\/?$/.test(url));
  return isSite && !fields.recipe.value.trim() && !fields.depth.value && !fields.sitemap.checked ? FOR_A_SITE : {};
}

function suggest() {
  const { depth } = suggested();
  fields.depth.placeholder = depth ? `${depth}, for a whole site` : fields.recipe.value.trim() ? "The recipe's" : "1";
}

async function start() {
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
  started = crawl.crawlId;
  location.hash = started;
}

function open(title, note) {
  show(byId("start-title"), title);
  tell(byId("start-note"), note);
  suggest();
  ask(dialog, start);
}

export function noteOutcome(crawl) {
  if (crawl.crawlId !== started || !(crawl.sets.complete + crawl.sets.partial)) return;
  started = null;
  if (!dialog.open) form.reset();
}

export function askForCrawl() {
  if (byId("start-title").textContent !== "New crawl") form.reset();
  open("New crawl", "");
}

export function askToRunAgain(crawl, request) {
  // What was typed for a crawl that failed is still there, with its credentials.
  if (crawl.crawlId === started && !isLive(crawl)) return open("New crawl", "");
  started = null;
  form.reset();
  const headers = crawl.needs.filter((need) => need.startsWith("header ")).map((need) => `${need.slice("header ".length)}: `);
  const variables = Object.entries(request.variables).map((pair) => pair.join("="));
  const since = crawl.failure ? "" : request.options.since;
  const values = { ...request, ...request.options, variables, headers, since };
  for (const field of fields) {
    const value = values[field.name] ?? null;
    if (value === null) continue;
    if (field.type === "checkbox") field.checked = value;
    else field.value = Array.isArray(value) ? value.join("\n") : value;
  }
  const hadCredentials = headers.length > 0 || crawl.needs.some((need) => ["--curl", "--cookies"].includes(need));
  const notes = [
    since && `It asks only for what has changed since the crawl of ${moment(crawl.createdAt)}.`,
    hadCredentials && "Credentials are never stored, so give them again.",
  ];
  byId("signing-in").open = hadCredentials;
  open("Run again", notes.filter(Boolean).join(" "));
}

form.oninput = suggest;
fields.seeds.onkeydown = (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  form.requestSubmit();
};
