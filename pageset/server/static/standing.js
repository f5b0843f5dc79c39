// How a crawl stands, for its row in the list and for its card.

import { badge, element } from "./dom.js";
import { readable, sum, withoutScheme } from "./words.js";

export const STATUSES = ["complete", "partial", "failed", "gone", "skipped", "queued"];

export const titleOf = (crawl) => (crawl.source !== "redis" && crawl.name) || readable(withoutScheme(crawl.firstSeed));
export const isLive = (crawl) => ["running", "waiting"].includes(crawl.status);
export const isOver = (crawl) => ["finished", "cancelled"].includes(crawl.status);
export const done = ({ sets }) => sum(sets) - sets.queued;
export const left = (crawl) => crawl.sets.queued + crawl.seedsToCome;
// In a crawl for a table, a failed page that is neither an item nor a listing leaves no gap.
const hasGaps = ({ sets, table, coverage, warnings, seedsGone }) =>
  (table ? coverage.lacking : sets.partial + sets.failed) + coverage.missing + coverage.doubts.length + seedsGone + warnings.length > 0;
// Nothing waits in a crawl that is over.
export const statusWord = (crawl, status) => (status === "queued" && isOver(crawl) ? "not run" : status);

// Green is only for a crawl of which nothing is known to be missing.
export function verdict(crawl) {
  if (crawl.failure) return badge("failed");
  if (crawl.limitReached) return badge("limit reached", "partial");
  if (crawl.status === "finished" && hasGaps(crawl)) return badge("finished with gaps", "partial");
  return badge(crawl.status);
}

export function bar(crawl) {
  const { items, missing } = crawl.coverage;
  // While it runs, it is measured against the items that the site has made it expect.
  const isByItems = isLive(crawl) && missing > 0;
  const counts = isByItems ? { complete: items, queued: missing } : { ...crawl.sets, queued: left(crawl) };
  const parts = STATUSES.filter((status) => counts[status]).map((status) =>
    element("span", { "data-status": status, style: { flexGrow: counts[status] } }),
  );
  const values = { "aria-valuemax": sum(counts), "aria-valuenow": isByItems ? items : done(crawl) };
  return element("div", { class: "bar", role: "progressbar", "aria-label": isByItems ? "Items got" : "Sets done", ...values }, parts);
}
