// How much of the site a crawl has, by the site's own count, and the lists behind the numbers.

import { here, href, wholeNumber } from "./address.js";
import { crawlPath, get } from "./api.js";
import { byId, element, show, showPager, tell, urlText } from "./dom.js";
import { Part } from "./part.js";
import { isLive } from "./standing.js";
import { number, sentence } from "./words.js";

const AT_A_TIME = 100;
const WITNESSES = { listings: "listings declare", cards: "cards show", sitemap: "the sitemap names", catalogue: "the catalogue names" };

function listLink(reason, text) {
  const isOpen = here().list === reason;
  return element("a", { href: href({ list: isOpen ? "" : reason, listed: "" }), "aria-expanded": String(isOpen) }, text);
}

export function drawCoverage(crawl) {
  const { verdict, items, witnesses, notOpened, missing, doubts } = crawl.coverage;
  const noun = ["products", "variants", "reviews"].includes(crawl.table) ? "products" : "items";
  const isCounted = missing > 0 || verdict === "whole";
  const said = Object.entries(witnesses).map(([name, count]) => `${WITNESSES[name] ?? name} ${number(count)}`);
  const remark = isLive(crawl) ? "so far" : [...said, !isCounted && "the site declares no total"].filter(Boolean).join(", ");
  const tone = isLive(crawl) ? "running" : { whole: "complete", short: "partial" }[verdict];
  byId("coverage").hidden = !(items || missing || Object.keys(notOpened).length);
  show(
    byId("coverage-count"),
    element("b", { class: "verdict", "data-status": tone }, `${number(items)}${isCounted ? ` of ${number(items + missing)}` : ""} ${noun}`),
    element("span", { class: "quiet" }, remark),
    missing > 0 && !isLive(crawl) && listLink("missing", `${number(missing)} missing`),
  );
  const reasons = Object.entries(notOpened).flatMap(([reason, count]) => [", ", listLink(reason, `${number(count)} ${reason}`)]);
  byId("not-opened").hidden = !reasons.length;
  show(byId("not-opened"), "Not opened: ", reasons.slice(1));
  tell(byId("doubts"), doubts.map(sentence).join(" "));
  const { list: reason, listed } = here();
  byId("listed").hidden = !reason;
  list.update(reason && { crawlId: crawl.crawlId, list: reason, offset: wholeNumber(listed) }, `${crawl.status} ${crawl.updatedAt}`);
}

const list = new Part(
  ({ crawlId, ...query }) => get(`${crawlPath(crawlId)}/coverage`, { ...query, limit: AT_A_TIME }, { patient: true }),
  (found, error) => {
    const line = ({ url, remark }) => element("li", { class: "line" }, element("span", { class: "code line" }, urlText(url)), element("span", { class: "quiet" }, remark));
    const none = element("li", { class: "quiet" }, error ? sentence(error.message) : found ? "There are none." : "Reading…");
    show(byId("listed-urls"), found?.items.length ? found.items.map(line) : none);
    showPager(byId("listed-pages"), wholeNumber(here().listed), AT_A_TIME, found?.total ?? 0, (listed) => href({ listed }));
  },
);
