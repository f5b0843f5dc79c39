// A crawl's table, or its changes: searched, sorted and paged by the server.

import { go, here, href, tie, wholeNumber } from "./address.js";
import { crawlPath, get } from "./api.js";
import { cell, textOf } from "./cells.js";
import { byId, element, show, showPager, tell } from "./dom.js";
import { download } from "./download.js";
import { Part } from "./part.js";
import { done, isLive, left } from "./standing.js";
import { counted, moment, number, sentence, share } from "./words.js";

const AT_A_TIME = 100;
const SETS_BEFORE_PRODUCTS = 100;
const TABLES = ["products", "variants", "reviews", "items", "comments", "pages"];
const CHANGES = { products: "products", variants: "variants", items: "items", sets: "all data" };
const pointDownload = download(byId("data-download"), "csv");
const [picker, grid] = [byId("table"), byId("grid")];
let crawl = null;
let interfaces = [];

// What the API is to select for a choice of the picker.
function selectionOf(choice, isDiff) {
  if (isDiff) return { diff: true, table: choice === "sets" ? "" : choice };
  return choice.startsWith("data.") ? { interface: choice.slice("data.".length) } : { table: choice };
}

const firstTable = (isDiff) => (crawl.table && (!isDiff || crawl.table in CHANGES) ? crawl.table : "products");

async function read({ crawlId, table, isDiff, rows, ...query }) {
  const wasLive = isLive(crawl);
  const of = async (choice) => {
    const selection = { ...selectionOf(choice, isDiff), rows, q: query.q, sort: query.sort };
    const found = await get(`${crawlPath(crawlId)}/rows`, { ...selection, ...query, limit: AT_A_TIME, wait: "false" });
    return { ...found, choice, selection, wasLive };
  };
  const found = await of(table || firstTable(isDiff));
  // A site that is no shop opens on its pages.
  const isSettled = isLive(crawl) ? done(crawl) >= SETS_BEFORE_PRODUCTS && found.columns.length : found.current && done(crawl);
  return table || isDiff || found.rows || !isSettled ? found : of("pages");
}

function drawPicker(choice, isDiff) {
  const option = (value, text = value) => element("option", { value }, text);
  const named = new Set([...interfaces.map((name) => `data.${name}`), ...(choice.startsWith("data.") ? [choice] : [])]);
  const replies = [...named].map((value) => option(value, value.slice("data.".length)));
  if (isDiff) show(picker, Object.entries(CHANGES).map((pair) => option(...pair)));
  else show(picker, TABLES.map((name) => option(name)), replies.length > 0 && element("optgroup", { label: "Interfaces" }, replies));
  if (picker.value !== choice) picker.value = choice;
  byId("one-each").hidden = !choice.startsWith("data.");
  byId("one-each").firstElementChild.checked = Boolean(here().rows);
}

function heading({ name, filled }, found) {
  const { sort } = here();
  const order = { [name]: "ascending", [`-${name}`]: "descending" }[sort];
  const next = { ascending: `-${name}`, descending: "" }[order] ?? name;
  const fullness = { class: "fullness", title: `${number(filled)} of ${counted(found.rows, "row")} have a value` };
  return element(
    "th",
    { scope: "col", "aria-sort": order },
    element("a", { href: href({ table: found.choice, sort: next, from: "" }) }, name),
    element("span", fullness, share(filled, found.rows)),
  );
}

function emptiness(found, isDiff) {
  if (!found?.current) return "Reading…";
  if (found.rows) return found.total ? "There are no rows this far down." : "No row holds all of these words.";
  if (isLive(crawl)) return "No rows yet.";
  return isDiff ? "Nothing has changed." : `This crawl has no rows of ${picker.selectedOptions[0]?.text}.`;
}

function notes(found, isDiff) {
  const lacking = crawl.table ? crawl.coverage.lacking : crawl.sets.partial + crawl.sets.failed;
  const isFallback = !isDiff && !here().table && found.choice === "pages";
  const deeper = crawl.depth === 1 && !isLive(crawl) ? " “Run again” with a greater depth follows its links." : "";
  return [
    isDiff && crawl.beforeAt && `Compared with the crawl of ${moment(crawl.beforeAt)} (${crawl.before}).`,
    isDiff && found.items.some(({ change }) => change === "unknown") && "“unknown” means that one of the two crawls failed there or did not look.",
    isFallback && `No ${crawl.table ?? "products"} have been found, so these are the pages.${deeper}`,
    ...found.warnings.map(sentence),
    lacking > 0 && !isDiff && !found.warnings.length && `Rows or values may be missing: ${counted(lacking, "set")} failed in whole or in part.`,
    left(crawl) > 0 && !isLive(crawl) && !crawl.limitReached && `Left out: ${counted(left(crawl), "set")} that did not run.`,
  ];
}

function draw(found, error) {
  const address = here();
  const isDiff = address.view === "changes";
  drawPicker(address.table || found?.choice || firstTable(isDiff), isDiff);
  pointDownload(crawl.crawlId, found?.total && found.selection);
  tell(byId("data-notes"), found && notes(found, isDiff).filter(Boolean).join("\n"));
  tell(byId("data-empty"), error && !found ? sentence(error.message) : !found?.items.length && emptiness(found, isDiff));
  const count = found?.rows && `${found.total < found.rows ? `${number(found.total)} of ` : ""}${counted(found.rows, "row")}`;
  show(byId("data-count"), count ? count + (found.current && !found.wasLive ? "" : " so far") : "");
  showPager(byId("data-pages"), wholeNumber(address.from), AT_A_TIME, found?.total ?? 0, (from) => href({ table: found?.choice, from }));
  // While the next rows are read the headings stay, and with them the focus and the scroll position.
  if (found || error) show(grid.tHead.rows[0], found?.rows ? found.columns.map((column) => heading(column, found)) : []);
  const row = (item, index) => {
    const setId = found.setIds[index];
    const cells = found.columns.map(({ name }) => cell(item, name, setId, found.choice));
    return element("tr", { "aria-current": setId && setId === address.set ? "true" : null, "data-status": textOf(item.change) || null }, cells);
  };
  show(grid.tBodies[0], found?.items.map(row) ?? []);
}

const rows = new Part(read, draw);

export function updateData(chosen, names, version) {
  const hasEnded = Boolean(crawl && chosen) && isLive(crawl) && !isLive(chosen);
  const { view, table = "", q = "", sort = "", from, rows: each = "" } = here();
  [crawl, interfaces] = [chosen, names];
  const subject = { crawlId: crawl?.crawlId, table, isDiff: view === "changes", rows: each, q, sort, offset: wholeNumber(from) };
  return rows.update(crawl && ["data", "changes"].includes(view) ? subject : null, version, { now: hasEnded });
}

// Tab stops at each row's URL, and the arrow keys go from cell to cell.
grid.onkeydown = (event) => {
  const from = event.target.closest("td");
  const [down, right] = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key] ?? [];
  if (!from || down === undefined || event.altKey) return;
  event.preventDefault();
  let to = from;
  do to = grid.rows[to.parentNode.rowIndex + down]?.cells[to.cellIndex + right];
  while (to && !to.querySelector("a"));
  to?.querySelector("a").focus();
};
picker.onchange = () => go({ table: picker.value, sort: "", from: "", rows: "" });
byId("one-each").onchange = ({ target }) => go({ rows: target.checked ? "auto" : "", sort: "", from: "" });
byId("data-pages").onclick = () => grid.parentNode.scrollTo({ top: 0 });
tie(byId("search"), "q", () => ({ from: "" }));
