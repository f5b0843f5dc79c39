// One page set: the way to it, where a value came from, its errors, its jobs and its data.

import { here, href, wholeNumber } from "./address.js";
import { get, setPath } from "./api.js";
import { badge, byId, element, show, showPager, tell, urlText } from "./dom.js";
import { history } from "./history.js";
import { Part } from "./part.js";
import { updatePointing } from "./pointing.js";
import { isLive, statusWord } from "./standing.js";
import { bodyOf, drawWaterfall } from "./waterfall.js";
import { counted, moment, readable, sentence, told, withoutScheme } from "./words.js";

const JOBS_AT_A_TIME = 100;
const LONGEST_TEXT = 200_000;
let crawl = null;

function json(title, value) {
  const text = JSON.stringify(value, null, 2);
  // Splitting on a group leaves the keys at the odd places.
  const parts = text.slice(0, LONGEST_TEXT).split(/^( *"(?:[^"\\]|\\.)*")(?=: )/m);
  const marked = parts.map((part, index) => (index % 2 ? element("b", {}, part) : part));
  const cut = text.length > LONGEST_TEXT && "\n… Open JSON has the rest.";
  return [element("h3", {}, title), element("pre", { tabindex: 0, role: "group", "aria-label": title }, marked, cut)];
}

const failure = (error) =>
  element(
    "li",
    { class: "notice" },
    element("strong", {}, error.interface),
    ` ${told(error)} `,
    element("span", { class: "code verdict errors" }, error.code),
    error.url && element("div", { class: "code line quiet" }, urlText(error.url)),
  );

const file = ({ url, path, type, bytes }) =>
  element("li", {}, element("div", { class: "line code" }, urlText(url)), element("div", { class: "quiet" }, `${type} · ${counted(bytes, "byte")} · ${path}`));

async function readSet({ crawlId, id }) {
  const [set, path] = await Promise.all([get(setPath(id)), get(`${setPath(id)}/path`)]).catch((error) => {
    throw error.status < 500 ? Object.assign(error, { message: "This crawl has no such page set." }) : error;
  });
  if (set.crawlId !== crawlId) throw Object.assign(new Error("This page set belongs to another crawl."), { status: 404 });
  return { set, path: path.items };
}

function drawSet(found, error) {
  byId("set-close").href = href({ set: "" });
  byId("set-body").hidden = byId("set-json").hidden = !found;
  tell(byId("set-note"), !found && (error?.message ?? "Reading…"));
  const { set, path } = found ?? {};
  show(byId("set-url"), set ? urlText(set.url) : "Page set");
  show(byId("set-status"), set && badge(statusWord(crawl, set.status), set.status));
  const facts = set && [set.layout, `level ${set.depth}`, set.rendered && "rendered", set.fetchedAt && moment(set.fetchedAt)];
  show(byId("set-facts"), facts?.filter(Boolean).join(" · "));
  updatePointing(crawl, set, set?.fetchedAt);
  if (!found) return show(byId("set-data"));
  byId("set-json").href = setPath(set.jobId);
  const parent = path.at(-2);
  const ways = [
    parent && ["Found on", element("a", { href: href({ set: parent.jobId }) }, urlText(parent.url, withoutScheme(parent.url)))],
    set.finalUrl && set.finalUrl !== set.url && ["Led to", urlText(set.finalUrl)],
  ];
  show(byId("set-ways"), ways.filter(Boolean).map(([how, where]) => element("li", { class: "line" }, element("span", {}, how), where)));
  show(byId("set-errors"), path.at(-1).errors.slice(0, 100).map(failure));
  const waits = statusWord(crawl, "queued") === "queued" ? "It waits for its turn." : "The crawl ended before its turn.";
  show(
    byId("set-data"),
    set.files?.length > 0 && [element("h3", {}, "Files"), element("ul", { class: "files" }, set.files.map(file))],
    Object.keys(set.context).length > 0 && json("Context", set.context),
    set.status === "queued" ? element("p", { class: "empty" }, waits) : json("Data", set.data),
  );
}

function drawJobs(found) {
  const { set, jobs } = here();
  drawWaterfall(set, found?.items ?? []);
  // It stays while the next jobs are read, and so keeps the focus.
  if (found) showPager(byId("job-pages"), wholeNumber(jobs), JOBS_AT_A_TIME, found.total, (to) => href({ jobs: to }));
}

function drawOrigin(found, error) {
  const { set, column, source } = here();
  const title = element("h3", {}, `Where ${column} came from`);
  if (!found) return show(byId("origin"), title, element("p", { class: "quiet" }, error ? sentence(error.message) : "Reading…"));
  const reply = element("a", { href: bodyOf(set, found.jobId), download: "", title: readable(found.url) }, found.interface);
  const remark = found.found ? "" : " It has the value in another form.";
  const excerpt = { tabindex: 0, role: "group", "aria-label": "The reply" };
  show(
    byId("origin"),
    title,
    element("p", { class: "quiet" }, "The reply of ", reply, `${source ? `, at ${source}` : ""}.${remark}`),
    element("pre", excerpt, found.before, found.found && element("mark", {}, found.found), found.after),
  );
}

export const chosenSet = new Part(readSet, drawSet);
const jobs = new Part(({ id, offset }) => get(`${setPath(id)}/jobs`, { limit: JOBS_AT_A_TIME, offset }), drawJobs);
const origin = new Part(({ id, ...query }) => get(`${setPath(id)}/origin`, query), drawOrigin);

export function updateSet(chosen, crawlVersion) {
  const { set: id, value, near, source, jobs: offset } = here();
  const isOpen = Boolean(chosen && id);
  crawl = chosen;
  byId("set").hidden = !isOpen;
  byId("origin").hidden = !value;
  // A complete set changes only when its crawl is run again.
  const version = chosenSet.data?.set.status === "complete" && chosen && isLive(chosen) ? chosen.status : crawlVersion;
  return Promise.all([
    chosenSet.update(isOpen && { crawlId: crawl.crawlId, id }, version),
    history.update(isOpen && { crawlId: crawl.crawlId, setId: id }, chosen?.status),
    jobs.update(isOpen && { id, offset: wholeNumber(offset) }, version),
    origin.update(isOpen && value && { id, value, near, source }, version),
  ]);
}
