// The first rows of a table that hold the words searched for. They are read when asked for, not on every refresh.

import { get } from "./api.js";
import { byId, counted, element, show } from "./dom.js";

const SHOWN = 25;
const LONGEST = 120;
const COLUMNS = {
  products: ["name", "price", "currency", "sku", "availability"],
  variants: ["url", "options", "price", "availability"],
  reviews: ["product", "rating", "text"],
  pages: ["url", "title"],
};

function cell(crawlId, row, name, index) {
  const value = row[name] ?? "";
  const whole = typeof value === "object" ? Object.values(value).join(", ") : String(value);
  const text = whole.length > LONGEST ? `${whole.slice(0, LONGEST)}…` : whole;
  const link = !index && row.jobId && element("a", { href: `#${crawlId}/${row.jobId}` }, text || row.url);
  return element("td", { class: typeof value === "number" ? "number" : null }, link || text);
}

export async function drawRows(crawlId, isWanted) {
  const table = byId("rows-table").value;
  byId("rows-query").disabled = byId("rows-file").hidden = !table;
  show(byId("rows-note"), table && "Reading…");
  if (!table) return show(byId("rows"));
  byId("rows-file").href = `api/crawls/${crawlId}/export?format=csv&table=${table}`;
  const query = { table, q: byId("rows-query").value.trim(), limit: SHOWN };
  const { items, total } = await get(`api/crawls/${crawlId}/rows`, query);
  if (!isWanted()) return;
  const names = COLUMNS[table];
  const rows = items.map((row) => element("tr", {}, names.map((name, index) => cell(crawlId, row, name, index))));
  const headings = element("tr", {}, names.map((name) => element("th", {}, name)));
  show(byId("rows"), element("thead", {}, headings), element("tbody", {}, rows));
  show(byId("rows-note"), (total > SHOWN ? `The first ${SHOWN} of ` : "") + counted(total, "row"));
}
