// The side of the page: the list of crawls, the throughput and the nodes.

import { here } from "./address.js";
import { get } from "./api.js";
import { drawChart } from "./chart.js";
import { badge, byId, element, show, tell } from "./dom.js";
import { offerFormats } from "./download.js";
import { Part } from "./part.js";
import { bar, done, isOver, left, titleOf, verdict } from "./standing.js";
import { counted, moment, number } from "./words.js";

const AT_A_TIME = 10;
const SOURCES = { api: "API", task: "YiSpider task", redis: "Redis", command: "command line" };
let offset = 0;

function crawlRow(crawl) {
  const isUnderWay = left(crawl) && !isOver(crawl);
  const sets = isUnderWay ? `${number(done(crawl))} of ${counted(done(crawl) + left(crawl), "set")}` : counted(done(crawl), "set");
  const link = element(
    "a",
    { href: `#${crawl.crawlId}`, "aria-current": crawl.crawlId === here().crawl ? "true" : null },
    element("div", { class: "line" }, element("strong", { class: "cut url" }, element("bdi", {}, titleOf(crawl))), verdict(crawl)),
    bar(crawl),
    element(
      "div",
      { class: "line quiet" },
      element("span", { class: "cut" }, sets),
      element("span", { title: `Started by: ${SOURCES[crawl.source]}` }, moment(crawl.createdAt)),
    ),
  );
  return element("li", {}, link);
}

function drawCrawls(found) {
  if (!found) return;
  const { items, total } = found;
  if (offset && offset >= total) return turnTo(Math.floor((total - 1) / AT_A_TIME) * AT_A_TIME);
  if (!here().crawl && items.length) location.replace(`#${items[0].crawlId}`);
  byId("welcome").hidden = Boolean(here().crawl || items.length);
  show(byId("crawls"), items.map(crawlRow));
  byId("no-crawls").hidden = items.length > 0;
  byId("crawl-pages").hidden = total <= AT_A_TIME && !offset;
  byId("newer").disabled = !offset;
  byId("older").disabled = offset + items.length >= total;
  show(byId("crawl-range"), `${offset + 1}–${offset + items.length} of ${number(total)}`);
}

const nodeRow = ({ name, alive, lastSeen, doing }) =>
  element(
    "li",
    { class: "node" },
    element("div", { class: "line" }, element("strong", { class: "cut" }, name), badge(alive ? "alive" : "lost")),
    element("div", { class: "quiet" }, `${doing} · seen ${new Date(lastSeen).toLocaleTimeString("en")}`),
  );

function drawServer(found, error) {
  const troubles = Object.entries(found?.activity.troubles ?? {}).map(([chore, cause]) => `${chore} waits: ${cause}`);
  tell(byId("trouble"), error?.message ?? list.error?.message ?? troubles.join("\n"));
  drawChart(error ? [] : (found?.activity.samples ?? []));
  show(byId("nodes"), error ? [] : found?.nodes.data?.map(nodeRow));
  if (found) offerFormats(found.activity.missingFormats);
}

const list = new Part((query) => get("api/crawls", query), drawCrawls);
const server = new Part(async () => {
  const [activity, nodes] = await Promise.all([get("api/activity"), get("nodes")]);
  return { activity, nodes };
}, drawServer);

export const updateList = (tick, options) => list.update({ source: byId("source").value, limit: AT_A_TIME, offset }, tick, options);
export const updateServer = (tick) => server.update("server", tick);

function turnTo(first) {
  offset = Math.max(first, 0);
  updateList();
}

byId("source").onchange = () => turnTo(0);
byId("newer").onclick = () => turnTo(offset - AT_A_TIME);
byId("older").onclick = () => turnTo(offset + AT_A_TIME);
