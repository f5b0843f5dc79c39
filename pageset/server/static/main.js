// Keeps the page in step with the server. The address says what is chosen: #CRAWL or #CRAWL/SET.

import { get, paced, post } from "./api.js";
import { drawChart } from "./chart.js";
import { drawCrawl, drawCrawls, drawInterfaces, drawNodes } from "./crawls.js";
import { byId, number, show, tell } from "./dom.js";
import { askForCrawl, askForHeaders } from "./forms.js";
import { drawSet } from "./set.js";
import { drawRows } from "./tables.js";
import { Tree } from "./tree.js";

const CRAWLS_AT_A_TIME = 10;
const state = { crawlId: null, setId: null, crawl: null, offset: 0, refusal: "", setStatus: null };
// The parts that have not been read since the chosen crawl last changed.
const stale = new Set();

const complain = (error) => tell(byId("trouble"), error.message);
const tree = new Tree((id) => (location.hash = `${state.crawlId}/${id}`), complain);

const readTree = paced(() => tree.refresh());

const readInterfaces = paced(async (isWanted) => {
  const { crawlId } = state;
  const interfaces = await get(`api/crawls/${crawlId}/interfaces`);
  if (isWanted()) drawInterfaces(crawlId, interfaces);
});

const readRows = paced((isWanted) => drawRows(state.crawlId, isWanted));
const search = () => readRows({ now: true }).catch(complain);

const readSet = paced(async (isWanted) => {
  const status = await drawSet(state.setId, isWanted);
  if (isWanted()) state.setStatus = status;
});

const readCrawl = paced(async (isWanted) => {
  const crawl = state.crawlId && (await get(`api/crawls/${state.crawlId}`));
  if (!crawl || !isWanted()) return;
  if (JSON.stringify(crawl) !== JSON.stringify(state.crawl)) {
    stale.add(readTree).add(readInterfaces);
    if (state.setStatus !== "complete") stale.add(readSet);
  }
  state.crawl = crawl;
  byId("crawl").hidden = false;
  drawCrawl(crawl, state.refusal);
});

const readList = paced(async (isWanted) => {
  const query = { source: byId("source").value, limit: CRAWLS_AT_A_TIME, offset: state.offset };
  const { items, total } = await get("api/crawls", query);
  if (!isWanted()) return;
  if (!state.crawlId && items.length) location.replace(`#${items[0].crawlId}`);
  byId("welcome").hidden = Boolean(state.crawlId || items.length);
  drawCrawls(items, state.crawlId);
  byId("crawl-pages").hidden = total <= CRAWLS_AT_A_TIME && !state.offset;
  byId("newer").disabled = !state.offset;
  byId("older").disabled = state.offset + items.length >= total;
  show(byId("crawl-range"), `${state.offset + 1}–${state.offset + items.length} of ${number(total)}`);
});

async function refresh(now = false) {
  try {
    // The chart goes on when the chosen crawl has been deleted.
    const chart = get("api/activity").then((activity) => {
      drawChart(activity.samples);
      return activity;
    });
    const nodes = get("nodes").then(({ data }) => drawNodes(data ?? []));
    const [activity] = await Promise.all([chart, nodes, readList({ now }), readCrawl({ now })]);
    const troubles = Object.entries(activity.troubles).map(([chore, cause]) => `${chore} waits: ${cause}`);
    tell(byId("trouble"), troubles.join("\n"));
  } catch (error) {
    return complain(error);
  }
  for (const read of [...stale]) {
    stale.delete(read);
    read({ now }).then((ran) => ran || stale.add(read), complain);
  }
}

function filter() {
  tree.reset(state.crawlId, { url: byId("filter-url").value.trim(), status: byId("filter-status").value });
  readTree({ now: true }).catch(complain);
}

function follow() {
  const [, crawlId = null, setId = null] = /^#([0-9a-f]+)(?:\/([0-9a-f]+))?$/.exec(location.hash) ?? [];
  const isNew = crawlId !== state.crawlId;
  Object.assign(state, { crawlId, setId, setStatus: null });
  if (isNew) {
    Object.assign(state, { crawl: null, refusal: "" });
    stale.clear();
    byId("crawl").hidden = true;
    byId("filter-url").value = byId("filter-status").value = "";
    show(byId("interfaces"));
    byId("rows-table").value = byId("rows-query").value = "";
    search();
    tree.reset(crawlId, {});
    refresh(true);
  }
  tree.choose(setId);
  readSet({ now: true }).catch(complain);
}

async function act(action) {
  const { crawlId, needs, source } = state.crawl;
  const send = async (body) => {
    await post(`api/crawls/${crawlId}/${action}`, body);
    await refresh(true);
    // The button that was pressed has given way to another.
    if (document.activeElement.hidden || document.activeElement === document.body) {
      byId("actions").querySelector("button:not([hidden]), select").focus();
    }
  };
  const headers = needs.filter((need) => need.startsWith("header ")).map((need) => need.slice("header ".length));
  state.refusal = "";
  if (action === "cancel" && !confirm("Cancel this crawl for good? Its finished sets stay.")) return;
  if (["resume", "retry"].includes(action) && headers.length && source !== "redis") return askForHeaders(headers, send);
  await send().catch((error) => {
    state.refusal = error.message;
    drawCrawl(state.crawl, state.refusal);
  });
}

function turnTo(offset) {
  state.offset = Math.max(offset, 0);
  readList({ now: true }).catch(complain);
}

let typing;
byId("filter-url").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(filter, 250);
};
byId("rows-query").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(search, 400);
};
byId("rows-table").onchange = search;
byId("filter-status").onchange = filter;
byId("source").onchange = () => turnTo(0);
byId("newer").onclick = () => turnTo(state.offset - CRAWLS_AT_A_TIME);
byId("older").onclick = () => turnTo(state.offset + CRAWLS_AT_A_TIME);
byId("format").onchange = () => drawCrawl(state.crawl, state.refusal);
byId("new").onclick = byId("first").onclick = askForCrawl;
byId("actions").onclick = ({ target }) => target.dataset.action && act(target.dataset.action);
addEventListener("hashchange", follow);
addEventListener("keydown", (event) => {
  const shortcut = { n: askForCrawl, "/": () => byId("filter-url").focus() }[event.key];
  const modified = event.altKey || event.ctrlKey || event.metaKey;
  if (!shortcut || modified || event.target.closest("input, textarea, select, dialog[open]")) return;
  event.preventDefault();
  shortcut();
});

follow();
for (;;) {
  if (!document.hidden) await refresh();
  await new Promise((resolve) => setTimeout(resolve, 1000));
}
