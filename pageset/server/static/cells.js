// A table's cell, which leads to its set and to the place that its value came from.

import { href } from "./address.js";
import { element, urlText } from "./dom.js";
import { withoutScheme } from "./words.js";

const LONGEST = 300;
const LEAD = 12;
const SOUGHT = 120;
const NOT_FROM_THE_SITE = ["url", "layout", "status", "fetchedAt", "jobId", "parentJobId", "rootJobId", "sources"];

const isNested = (value) => value !== null && typeof value === "object" && !JSON.isRawJSON?.(value);

export function textOf(value) {
  if (!isNested(value)) return String(value?.rawJSON ?? value ?? "");
  if (Array.isArray(value) && !value.some(isNested)) return value.map(textOf).join(", ");
  return JSON.stringify(value);
}

const firstOf = (value) => (isNested(value) ? firstOf(Object.values(value)[0]) : textOf(value));

// What to look for in the stored replies, and where.
function originOf(item, column, choice) {
  if (NOT_FROM_THE_SITE.includes(column) || "change" in item) return {};
  const sought = (value) => Array.from(firstOf(value).trim().split("\n")[0]).slice(0, SOUGHT).join("");
  if (choice.startsWith("data.")) return { column, value: sought(item[column]), source: `${choice} ${column}` };
  // A rating or a price alone could be any row's, so it is looked for beside the review's text or the variant's SKU.
  const mark = { reviews: item.text, comments: item.text, variants: item.sku ?? item.options }[choice];
  return { column, value: sought(item[column]), near: mark ? sought(mark) : "", source: item.sources?.[column] ?? (choice === "pages" ? "html" : "") };
}

// Two long texts begin alike, so each is shown from a little before the place where they part.
function fromDifference(item, column) {
  const [text, other] = [item[column], item[column === "old" ? "new" : "old"]].map(textOf);
  let at = 0;
  while (at < text.length && text[at] === other[at]) at++;
  const start = text.lastIndexOf(" ", at - LEAD) + 1 || at - LEAD;
  return at > LEAD && text.length > 2 * LEAD ? `…${text.slice(Math.max(start, at - 2 * LEAD))}` : text;
}

export function cell(item, column, setId, choice) {
  const value = item[column];
  const isSide = "change" in item && ["old", "new"].includes(column);
  const text = (isSide ? fromDifference(item, column) : textOf(value)).slice(0, LONGEST);
  if (!text) return element("td");
  const isUrl = column === "url";
  const content = isUrl ? urlText(textOf(value), withoutScheme(textOf(value))) : element("span", { class: "cut", title: text }, text);
  const link = () => {
    const to = href({ set: setId, ...originOf(item, column, choice) });
    return element("a", { href: to, tabindex: isUrl ? null : -1, draggable: "false" }, content);
  };
  return element("td", { class: isUrl ? "address" : typeof value === "number" ? "number" : null }, setId ? link() : content);
}
