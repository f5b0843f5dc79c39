// The chosen crawl's card: how it stands, what is wrong with it, and what can be done.

import { here, href } from "./address.js";
import { crawlPath, get, post, remove } from "./api.js";
import { drawCoverage } from "./coverage.js";
import { askToGoOn } from "./credentials.js";
import { updateList } from "./crawls.js";
import { byId, element, show, tell, urlText } from "./dom.js";
import { askToRunAgain, noteOutcome } from "./start.js";
import { bar, isLive, isOver, left, STATUSES, statusWord, titleOf, verdict } from "./standing.js";
import { counted, moment, number, readable, told } from "./words.js";

let shown = null;
// Why the last action was refused. It holds until the crawl's status changes.
let refusal = null;
const standing = (crawl) => `${crawl.crawlId} ${crawl.status}`;
const setsWith = (filter) => href({ view: "sets", set: "", status: "", url: "", layout: "", rendered: "", shown: "", ...filter });

function count(crawl, status) {
  const amount = status === "queued" ? left(crawl) : crawl.sets[status];
  const link = element("a", { href: setsWith({ status }) }, element("b", {}, number(amount)), ` ${statusWord(crawl, status)}`);
  return (amount > 0 || status === "complete") && element("li", { class: "key", "data-status": status }, link);
}

const warning = (each) =>
  element("li", { class: "notice mild" }, `${told(each)} `, each.url && element("a", { href: setsWith({ url: readable(each.url) }) }, "See an example"));

export function drawCard(crawl) {
  shown = crawl;
  noteOutcome(crawl);
  if (refusal?.of !== standing(crawl)) refusal = null;
  document.title = `${titleOf(crawl)} · pageset`;
  show(byId("crawl-name"), element("bdi", {}, titleOf(crawl)));
  show(byId("crawl-status"), verdict(crawl));
  const facts = [`depth ${crawl.depth ?? "unlimited"}`, moment(crawl.createdAt), crawl.crawlId];
  show(byId("crawl-facts"), urlText(crawl.firstSeed), element("span", {}, facts.join(" · ")));
  const trouble = crawl.trouble && `${crawl.problem ? "" : "It got no page. "}${readable(told(crawl.trouble))}`;
  const lost = crawl.seedsGone > 0 && `${counted(crawl.seedsGone, "URL")} that it started from answered “not found”.`;
  tell(byId("problem"), (refusal && told(refusal)) || trouble || lost);
  const limit = crawl.limitReached && `It stopped at its limit of ${counted(crawl.limitReached, "page")}`;
  tell(byId("limit"), limit && `${limit}, and knows of ${number(left(crawl))} more. “Go on” fetches them.`);
  drawCoverage(crawl);
  show(byId("warnings"), crawl.warnings.map(warning));
  show(byId("crawl-bar"), bar(crawl));
  show(byId("counts"), STATUSES.map((status) => count(crawl, status)));
  const offered = {
    pause: isLive(crawl),
    resume: !isLive(crawl) && !isOver(crawl),
    further: crawl.limitReached,
    retry: crawl.status === "finished" && crawl.sets.partial + crawl.sets.failed + crawl.warnings.length > 0,
    again: !isLive(crawl) && crawl.source !== "redis",
    cancel: !isOver(crawl),
    remove: true,
  };
  for (const button of byId("actions").children) button.hidden = !offered[button.dataset.action];
}

// `refresh` reads the crawl again.
export function takeActions(refresh) {
  const send = async (crawl, route, body) => {
    await post(`${crawlPath(crawl.crawlId)}/${route}`, body);
    await refresh();
    // The button that was pressed has given way to another.
    if (document.activeElement.hidden || document.activeElement === document.body) {
      byId("actions").querySelector("button:not([hidden])").focus();
    }
  };
  const goOn = (route) => (crawl) => askToGoOn(crawl, false, (body) => send(crawl, route, body));
  const actions = {
    pause: (crawl) => send(crawl, "pause"),
    resume: goOn("resume"),
    retry: goOn("retry"),
    further: (crawl) => askToGoOn(crawl, true, (body) => send(crawl, "resume", body)),
    again: async (crawl) => askToRunAgain(crawl, await get(`${crawlPath(crawl.crawlId)}/request`)),
    cancel: (crawl) => confirm("Cancel this crawl for good? Its finished sets stay.") && send(crawl, "cancel"),
    async remove(crawl) {
      if (!confirm(`Remove “${titleOf(crawl)}” with all its data? This cannot be undone.`)) return;
      await remove(crawlPath(crawl.crawlId));
      await updateList(null, { now: true });
      if (here().crawl === crawl.crawlId) location.replace("#");
    },
  };
  byId("actions").onclick = async ({ target, detail }) => {
    // By the second click of two, another button has taken this one's place.
    if (detail > 1) return;
    const crawl = shown;
    refusal = null;
    try {
      await actions[target.dataset.action]?.(crawl);
    } catch (error) {
      // That the server is away is said above the page, for as long as it is true.
      if (error.status) refusal = { of: standing(crawl), message: error.message };
      await refresh();
    }
  };
}
