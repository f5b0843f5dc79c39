// The view of a crawl's page sets: the tree, its filters, and a download of what they find.

import { here, href, tie } from "./address.js";
import { byId, element, show } from "./dom.js";
import { download } from "./download.js";
import { Part } from "./part.js";
import { chosenSet } from "./set.js";
import { left } from "./standing.js";
import { Tree } from "./tree.js";
import { counted, sentence } from "./words.js";

const pointDownload = download(byId("sets-download"), "jsonl");
const complain = (error) => show(byId("tree-note"), sentence(error.message));
const tree = new Tree(complain);
let crawl = null;

function filter() {
  const { url = "", status = "", layout = "", rendered = "" } = here();
  return { url: url.trim(), status, layout, rendered };
}

function draw(found, error) {
  const { status, layout, rendered } = filter();
  tree.show(crawl, filter());
  revealChosen();
  // An export holds only sets that were fetched.
  const isUnfetched = ["queued", "skipped"].includes(status);
  pointDownload(crawl.crawlId, found?.total && !isUnfetched && !rendered && { ...filter(), sets: true });
  const clear = { href: href({ layout: "", rendered: "" }), class: "button", "aria-label": `Stop filtering by the layout ${layout}` };
  show(byId("filter-layout"), layout && element("a", clear, `Layout: ${layout}${rendered && ", rendered"} ×`));
  if (!found) return error ? complain(error) : show(byId("tree-note"), "Reading…");
  const leftOut = !status && left(crawl) > 0 && `A download leaves out the ${counted(left(crawl), "set")} that did not run`;
  show(byId("tree-note"), [counted(found.total, tree.isFiltered ? "matching set" : "seed"), leftOut].filter(Boolean).join(" · "));
}

const sets = new Part(() => tree.refresh(), draw);

export function revealChosen() {
  if (sets.data && chosenSet.data?.set.jobId === here().set) tree.reveal(chosenSet.data.path).catch(complain);
}

export function updateSets(chosen, version, options) {
  crawl = chosen;
  return sets.update(crawl && here().view === "sets" && [crawl.crawlId, filter()], version, options);
}

const afresh = () => ({ shown: "" });
const sendUrl = tie(byId("filter-url"), "url", afresh);
tie(byId("filter-status"), "status", afresh);
byId("filter-url").onkeydown = async (event) => {
  if (!["Enter", "ArrowDown"].includes(event.key) || event.isComposing) return;
  event.preventDefault();
  sendUrl();
  // After the address has taken effect, so that no later reading overtakes this one.
  await new Promise((resolve) => setTimeout(resolve));
  await updateSets(crawl, null, { now: true });
  tree.enter(event.key === "Enter");
};
