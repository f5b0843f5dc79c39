// Keeps the page in step with its address and with the server.

import { go, here, href } from "./address.js";
import { crawlPath, get } from "./api.js";
import { drawCard, takeActions } from "./card.js";
import { updateList, updateServer } from "./crawls.js";
import { updateData } from "./data.js";
import { byId, tell } from "./dom.js";
import { Part } from "./part.js";
import { takeExamples } from "./pointing.js";
import { updateSet } from "./set.js";
import { revealChosen, updateSets } from "./sets.js";
import { askForCrawl } from "./start.js";
import { drawInterfaces, layouts } from "./ways.js";

const PANELS = { data: "view-data", changes: "view-data", sets: "view-sets", layouts: "view-layouts", interfaces: "view-interfaces" };
let tick = 0;

function drawTabs(crawl) {
  const { view } = here();
  for (const tab of byId("views").children) {
    const isChosen = tab.dataset.view === view;
    // Changes have other tables and columns than the data.
    tab.href = href({ view: tab.dataset.view, set: "", ...(!isChosen && { table: "", q: "", sort: "", from: "", rows: "" }) });
    tab.ariaCurrent = isChosen ? "page" : null;
    tab.hidden = tab.dataset.view === "changes" && !crawl.before && !isChosen;
  }
  for (const id of Object.values(PANELS)) byId(id).hidden = id !== PANELS[view];
  byId("site-recipe").href = `${crawlPath(crawl.crawlId)}/recipe`;
}

function drawViews(crawl) {
  const version = JSON.stringify(crawl);
  const names = interfaces.data?.filter(({ jobs }) => jobs.succeeded).map((each) => each.interface) ?? [];
  updateData(crawl, names, `${version} ${names}`);
  updateSets(crawl, version);
  updateSet(crawl, version).then(revealChosen);
  layouts.update(here().view === "layouts" && crawl?.crawlId, version);
}

function drawCrawl(crawl, error) {
  byId("crawl").hidden = !crawl;
  const isGone = [400, 404].includes(error?.status) && "There is no such crawl. It may have been removed.";
  tell(byId("no-crawl"), !crawl && here().crawl && (isGone || error?.message));
  if (crawl) {
    drawCard(crawl);
    drawTabs(crawl);
  } else document.title = "pageset";
  interfaces.update(["data", "interfaces"].includes(here().view) && crawl?.crawlId, JSON.stringify(crawl));
  drawViews(crawl);
}

const chosen = new Part((id) => get(crawlPath(id)), drawCrawl);
const interfaces = new Part((id) => get(`${crawlPath(id)}/interfaces`, {}, { patient: true }), drawInterfaces);

function refresh(options) {
  if (!here().crawl) drawCrawl(null, null);
  return Promise.all([updateList(tick, options), chosen.update(here().crawl, tick, options), updateServer(tick)]);
}

// On a narrow screen what was chosen may lie far from where it was chosen.
function follow({ oldURL }) {
  const { crawl, set } = here();
  const before = new URL(oldURL).hash.split("?")[0];
  const wasOpen = before.startsWith(`#${crawl}/`) && !set;
  // The focus goes back to where the set was chosen, unless it has moved on to another control.
  if (wasOpen && (byId("set").contains(document.activeElement) || document.activeElement === document.body)) {
    document.querySelector(here().view === "sets" ? "#tree [aria-selected=true]" : "#grid tr[aria-current] a")?.focus();
  }
  refresh();
  if (!before.startsWith(`#${crawl}`)) scrollTo(0, 0);
  else if (set && before !== `#${crawl}/${set}` && matchMedia("(max-width: 1180px)").matches) byId("set").focus();
}

function search() {
  byId(here().view === "sets" ? "filter-url" : "search").focus();
}

takeActions(() => refresh({ now: true }));
takeExamples(() => refresh({ now: true }));
byId("new").onclick = byId("first").onclick = askForCrawl;
byId("to-crawls").onclick = () => byId("side").focus();
addEventListener("hashchange", follow);
addEventListener("keydown", (event) => {
  const shortcut = { n: askForCrawl, "/": search, Escape: () => here().set && go({ set: "" }) }[event.key];
  const modified = event.altKey || event.ctrlKey || event.metaKey;
  if (!shortcut || modified || event.target.closest("input, textarea, select, dialog[open]")) return;
  event.preventDefault();
  shortcut();
});

refresh();
setInterval(() => {
  tick++;
  if (!document.hidden) refresh();
}, 1000);
