// Asks for what a further run lacks: a new limit, and the credentials, which are never stored.

import { ask, mistake } from "./dialogs.js";
import { byId, element, show } from "./dom.js";
import { done, left } from "./standing.js";

const dialog = byId("go-on");
const SECRET = { type: "password", autocomplete: "off" };

const labelled = (text, hint, field) => element("label", {}, element("span", {}, text), hint && element("small", {}, hint), field);

function filled(field) {
  if (!field.value.trim()) throw mistake(field, "it is needed again.");
  return field.value.trim();
}

// Each question has its fields, and adds their answer to the request's body.
function forHeader(name) {
  const field = element("input", SECRET);
  return { labels: [labelled(name, "The header's value.", field)], answer: (body) => (body.headers[name] = filled(field)) };
}

function forVariable(name) {
  const field = element("input", SECRET);
  return { labels: [labelled(name, "The recipe's variable.", field)], answer: (body) => (body.variables[name] = filled(field)) };
}

function forLogin() {
  const [user, password, whole] = [element("input", { autocomplete: "off" }), element("input", SECRET), element("input", SECRET)];
  const basic = () => {
    const bytes = new TextEncoder().encode(`${password.value ? user.value : filled(user)}:${password.value}`);
    return `Basic ${btoa(String.fromCharCode(...bytes))}`;
  };
  return {
    labels: [
      labelled("User name", "", user),
      labelled("Password", "", password),
      labelled("Or the Authorization header", "Such as Bearer and a token.", whole),
    ],
    answer: (body) => (body.headers.Authorization = whole.value.trim() || basic()),
  };
}

function forCurl() {
  const field = element("textarea", { rows: 4, spellcheck: "false", autocomplete: "off" });
  return { labels: [labelled("Copy as cURL", "From the browser's network panel.", field)], answer: (body) => (body.curl = filled(field)) };
}

function forLimit(crawl) {
  const value = Math.max(done(crawl) + left(crawl), 10 * crawl.limitReached);
  const field = element("input", { type: "number", required: "", min: crawl.limitReached + 1, max: 2 ** 31 - 1, value });
  return { labels: [labelled("Most pages", "In all, with those so far.", field)], answer: (body) => (body.maxPages = field.valueAsNumber) };
}

function questionFor(need) {
  if (need === "header Authorization") return forLogin();
  if (need.startsWith("header ")) return forHeader(need.slice("header ".length));
  if (need.startsWith("--var ")) return forVariable(need.slice("--var ".length));
  return need === "--curl" && forCurl();
}

export function askToGoOn(crawl, withLimit, send) {
  // Seeds from Redis run with the operator's own credentials.
  const credentials = crawl.source === "redis" ? [] : crawl.needs.map(questionFor).filter(Boolean);
  const questions = withLimit ? [forLimit(crawl), ...credentials] : credentials;
  if (!questions.length) return send();
  show(byId("go-on-title"), withLimit ? "Go on" : "Give the credentials again");
  byId("go-on-note").hidden = !credentials.length;
  byId("questions").replaceChildren(...questions.flatMap(({ labels }) => labels));
  ask(dialog, () => {
    const body = { headers: {}, variables: {} };
    for (const { answer } of questions) answer(body);
    return send(body);
  });
}

dialog.onclose = () => dialog.open || byId("questions").replaceChildren();
