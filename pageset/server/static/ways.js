// How a crawl ran: its layouts and its interfaces.

import { href } from "./address.js";
import { crawlPath, get, urlOf } from "./api.js";
import { badge, byId, element, show, tell } from "./dom.js";
import { Part } from "./part.js";
import { duration, number, readable, sentence, share, sum, told } from "./words.js";

const WAYS = {
  detection: "Its calls are read from its pages and scripts",
  plan: "Its calls follow a plan that was learned in the browser",
  links: "Its pages are fetched for their links alone",
  recipe: "It has no layout of its own: a recipe names its calls, or none are looked for",
  browser: "Each page is rendered",
};

const amount = (value) => element("td", { class: "number" }, value);

const pagesOf = (layout, rendered) => href({ view: "sets", set: "", layout, rendered, status: "", url: "" });

function layoutRow(crawlId, { name, pattern, pages, rendered, way, why }) {
  const recipe = { href: urlOf(`${crawlPath(crawlId)}/recipe`, { layout: name }), download: "", "aria-label": `Download the recipe of ${name}` };
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, name, pattern && element("div", { class: "code quiet" }, readable(pattern))),
    amount(element("a", { href: pagesOf(name, ""), "aria-label": `${number(pages)} pages of ${name}` }, number(pages))),
    amount(rendered ? element("a", { href: pagesOf(name, "true"), "aria-label": `${number(rendered)} rendered pages of ${name}` }, number(rendered)) : "0"),
    element("td", {}, way === "browser" ? badge("browser", "running") : badge("HTTP", "complete")),
    element("td", { class: "prose" }, `${WAYS[way]}${why && `: ${why}`}.`),
    element("td", {}, way !== "recipe" && element("a", recipe, "Download")),
  );
}

export const layouts = new Part(
  async (crawlId) => ({ crawlId, items: await get(`${crawlPath(crawlId)}/layouts`, {}, { patient: true }) }),
  (found, error) => {
    show(byId("layouts"), found?.items.map((layout) => layoutRow(found.crawlId, layout)));
    tell(byId("layouts-note"), error?.message ?? (found?.items.length === 0 && "No page has been stored."));
  },
);

// A recipe is worked out when it is asked for, which takes a moment and may be refused.
byId("view-layouts").onclick = async (event) => {
  const link = event.target.closest("a[download]");
  if (!link) return;
  event.preventDefault();
  tell(byId("recipe-note"), "Writing the recipe…");
  try {
    const file = URL.createObjectURL(new Blob([await get(link.href, {}, { patient: true })], { type: "application/yaml" }));
    const { pathname, searchParams } = new URL(link.href);
    element("a", { href: file, download: `${searchParams.get("layout") ?? "site"}-${pathname.split("/").at(-2)}.yaml` }).click();
    URL.revokeObjectURL(file);
    tell(byId("recipe-note"), "");
  } catch (error) {
    tell(byId("recipe-note"), sentence(error.message));
  }
};
addEventListener("hashchange", () => tell(byId("recipe-note"), ""));

function cause({ code, status, jobs, fact, remedies }) {
  const what = { failed: "failed", skipped: "not sent" }[status] ?? "left out";
  return element("li", { title: code }, element("b", { class: "verdict", "data-status": status }, `${number(jobs)} ${what}`), `: ${told({ fact: fact || code, remedies })}`);
}

function interfaceRow({ interface: name, jobs, causes, meanSeconds }) {
  const { succeeded = 0, failed = 0 } = jobs;
  const asked = succeeded + failed;
  const status = failed ? "failed" : succeeded ? "succeeded" : null;
  const rows = href({ view: "data", set: "", table: `data.${name}`, q: "", sort: "", from: "", rows: "" });
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, succeeded ? element("a", { href: rows }, name) : name),
    amount(number(sum(jobs))),
    element("td", { class: "number verdict", "data-status": status }, asked ? share(succeeded, asked) : "–"),
    amount(duration(meanSeconds)),
    element("td", { class: "prose" }, causes.length > 0 && element("ul", {}, causes.map(cause))),
  );
}

export const drawInterfaces = (found) => show(byId("interfaces"), found?.map(interfaceRow));
