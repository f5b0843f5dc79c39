// The list of crawls, the chosen crawl's heading and interfaces, and the nodes.

import { arrange, badge, byId, counted, duration, element, moment, number, show, tell, withoutScheme } from "./dom.js";

const STATUSES = ["complete", "partial", "failed", "gone", "skipped", "queued"];
const SOURCES = { api: "API", task: "YiSpider task", redis: "Redis", command: "command line" };
const sum = (counts) => Object.values(counts).reduce((all, count) => all + count, 0);
const titleOf = (crawl) => (crawl.source !== "redis" && crawl.name) || withoutScheme(crawl.firstSeed);

const isLive = (crawl) => ["running", "waiting"].includes(crawl.status);

function bar({ sets }) {
  const parts = STATUSES.filter((status) => sets[status]).map((status) =>
    element("span", { "data-status": status, style: { flexGrow: sets[status] } }),
  );
  const values = { "aria-valuemax": sum(sets), "aria-valuenow": sum(sets) - sets.queued };
  return element("div", { class: "bar", role: "progressbar", "aria-label": "Sets done", ...values }, parts);
}

let rows = new Map();

export function drawCrawls(crawls, chosen) {
  rows = new Map(
    crawls.map((crawl) => {
      const row = rows.get(crawl.crawlId) ?? element("li", {}, element("a", { href: `#${crawl.crawlId}` }));
      const all = sum(crawl.sets);
      const done = crawl.sets.queued ? `${number(all - crawl.sets.queued)} of ` : "";
      row.firstChild.ariaCurrent = crawl.crawlId === chosen ? "true" : null;
      show(
        row.firstChild,
        element("div", { class: "line" }, element("strong", { class: "cut" }, titleOf(crawl)), badge(crawl.status)),
        bar(crawl),
        element(
          "div",
          { class: "line quiet" },
          element("span", { class: "cut" }, done + counted(all, "set")),
          element("span", {}, SOURCES[crawl.source]),
        ),
      );
      return [crawl.crawlId, row];
    }),
  );
  arrange(byId("crawls"), [...rows.values()]);
  byId("no-crawls").hidden = crawls.length > 0;
}

export function drawCrawl(crawl, refusal) {
  const { status, sets } = crawl;
  document.title = `${titleOf(crawl)} · pageset`;
  show(byId("crawl-name"), titleOf(crawl));
  show(byId("crawl-status"), badge(status));
  const facts = [crawl.firstSeed, `depth ${crawl.depth ?? "unlimited"}`, moment(crawl.createdAt), crawl.crawlId];
  show(byId("crawl-facts"), facts.join(" · "));
  tell(byId("problem"), refusal || crawl.problem);
  tell(byId("warnings"), crawl.warnings.map(({ message, advice }) => `Warning: ${message}; ${advice}`).join("\n"));
  show(byId("crawl-bar"), bar(crawl));
  const count = (name) =>
    element("div", { "data-status": name }, element("dt", { class: "key" }, name), element("dd", {}, number(sets[name])));
  show(byId("counts"), STATUSES.filter((name) => name !== "skipped" || sets.skipped).map(count));
  const over = ["finished", "cancelled"].includes(status);
  const offered = {
    pause: isLive(crawl),
    resume: !isLive(crawl) && !over,
    retry: status === "finished" && sets.partial + sets.failed + sets.skipped + crawl.warnings.length > 0,
    cancel: !over,
  };
  for (const button of byId("actions").querySelectorAll("button")) button.hidden = !offered[button.dataset.action];
  byId("download").href = `api/crawls/${crawl.crawlId}/export?format=${byId("format").value}`;
}

export function drawInterfaces(crawlId, interfaces) {
  const row = ({ interface: name, jobs, codes, meanSeconds }) => {
    const { succeeded = 0, failed = 0 } = jobs;
    // Rounded down, so that one failure among thousands never reads as 100%.
    const success = succeeded + failed ? `${Math.floor((1000 * succeeded) / (succeeded + failed)) / 10}%` : "–";
    const causes = Object.entries(codes).map(([code, count]) => `${code} ×${number(count)}`).join(", ");
    const href = `api/crawls/${crawlId}/export?${new URLSearchParams({ format: "csv", interface: name })}`;
    return element(
      "tr",
      {},
      element("th", { scope: "row" }, name),
      element("td", { class: "number" }, number(sum(jobs))),
      element("td", { class: "number verdict", "data-status": failed ? "failed" : succeeded ? "succeeded" : null }, success),
      element("td", { class: "number" }, duration(meanSeconds)),
      element("td", { class: "quiet cut wide", title: causes }, causes),
      element("td", { class: "number" }, succeeded > 0 && element("a", { href, "aria-label": `${name} as CSV` }, "CSV")),
    );
  };
  show(byId("interfaces"), interfaces.map(row));
}

export function drawNodes(nodes) {
  const row = ({ name, alive, lastSeen, doing }) =>
    element(
      "li",
      { class: "node" },
      element("div", { class: "line" }, element("strong", { class: "cut" }, name), badge(alive ? "alive" : "lost")),
      element("div", { class: "quiet" }, `${doing} · seen ${new Date(lastSeen).toLocaleTimeString("en")}`),
    );
  show(byId("nodes"), nodes.map(row));
}
