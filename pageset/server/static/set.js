// One page set: its errors, a waterfall of its jobs, and its data.

import { get } from "./api.js";
import { badge, byId, counted, duration, element, moment, number, show } from "./dom.js";

const JOBS_AT_A_TIME = 100;
const LONGEST_TEXT = 200_000;
// Jobs that a resume or a retry ran much later are drawn after a short gap.
const LONGEST_GAP = 5;

function timeline(jobs) {
  const starts = new Map();
  let [end, left] = [null, 0];
  for (const job of jobs.filter(({ started }) => started !== null).sort((a, b) => a.started - b.started)) {
    if (end === null) left = job.started;
    else if (job.started - end > LONGEST_GAP) left += job.started - end - (end - left) / 10;
    starts.set(job, job.started - left);
    end = Math.max(end ?? 0, job.started + (job.elapsed ?? 0));
  }
  return { starts, span: Math.max((end ?? 0) - left, 1e-6) };
}

function waterfall(set, jobs) {
  const { starts, span } = timeline(jobs);
  const percent = (seconds) => `${((seconds / span) * 100).toFixed(2)}%`;
  const levels = new Map();
  const rows = jobs.map((job) => {
    const level = (levels.get(job.parentJobId) ?? -1) + 1;
    levels.set(job.jobId, level);
    const place = starts.has(job) && { marginLeft: percent(starts.get(job)), width: percent(job.elapsed ?? 0) };
    const title = [`${job.method} ${job.url}`, counted(job.attempts, "attempt"), job.message].filter(Boolean).join("\n");
    const note = job.message ?? "no request of its own";
    const body = `api/sets/${set.jobId}/jobs/${job.jobId}/body`;
    const name = job.httpStatus ? element("a", { href: body }, job.interface) : job.interface;
    return element(
      "tr",
      { title, "data-status": job.status },
      element("td", { class: "cut", style: { paddingLeft: `${16 + Math.min(level, 4) * 9}px` } }, name),
      element("td", { class: "verdict" }, job.httpStatus ?? job.status),
      element("td", { class: "cut quiet" }, place ? element("div", { class: "span", style: place }) : note),
      element("td", { class: "number quiet" }, duration(job.elapsed)),
    );
  });
  const headings = ["Job", "HTTP", `Timeline${starts.size ? ` · ${duration(span)}` : ""}`, "Time"];
  const head = element("thead", {}, element("tr", {}, headings.map((text) => element("th", {}, text))));
  return element("table", { class: "waterfall", "aria-label": "Jobs" }, head, element("tbody", {}, rows));
}

function json(title, value) {
  const text = JSON.stringify(value, null, 2);
  // Splitting on a group leaves the keys at the odd places.
  const parts = text.slice(0, LONGEST_TEXT).split(/^( *"(?:[^"\\]|\\.)*")(?=: )/m);
  const marked = parts.map((part, index) => (index % 2 ? element("b", {}, part) : part));
  const cut = text.length > LONGEST_TEXT && "\n… Open JSON has the rest.";
  return [element("h3", {}, title), element("pre", { tabindex: 0, role: "region", "aria-label": title }, marked, cut)];
}

const failure = (error) =>
  element(
    "li",
    {},
    element("strong", {}, error.interface),
    ` ${error.message} `,
    element("span", { class: "code" }, error.code),
    element("div", { class: "code cut quiet", title: error.url }, error.url),
  );

export async function drawSet(id, isWanted, offset = 0) {
  const panel = byId("set");
  if (!id) return show(panel, element("p", { class: "empty" }, "Choose a page set to see its data and its jobs."));
  const [set, jobs] = await Promise.all([
    get(`api/sets/${id}`),
    get(`api/sets/${id}/jobs`, { limit: JOBS_AT_A_TIME, offset }),
  ]);
  if (!isWanted()) return;
  const turn = async (to, label) => {
    await drawSet(id, isWanted, to);
    const buttons = [...panel.querySelectorAll("footer button:enabled")];
    (buttons.find((button) => button.textContent === label) ?? buttons[0])?.focus();
  };
  const pager = (label, to) =>
    element("button", { onclick: () => turn(to, label), disabled: to < 0 || to >= jobs.total ? "" : null }, label);
  const facts = [set.kind, `level ${set.depth}`, counted(jobs.total, "job"), set.fetchedAt && moment(set.fetchedAt)];
  show(
    panel,
    element(
      "div",
      { class: "heading" },
      element(
        "div",
        { class: "titles" },
        element("div", { class: "line" }, element("h2", { class: "cut code", title: set.url }, set.url), badge(set.status)),
        element("p", { class: "quiet cut" }, facts.filter(Boolean).join(" · ")),
      ),
      element("a", { class: "button", href: `api/sets/${id}` }, "Open JSON"),
    ),
    set.errors.length > 0 && element("ul", { class: "failures", "aria-label": "Errors" }, set.errors.slice(0, 100).map(failure)),
    jobs.total > 0 && element("div", { class: "scrolls" }, waterfall(set, jobs.items)),
    jobs.total > JOBS_AT_A_TIME &&
      element(
        "footer",
        {},
        pager("Earlier jobs", offset - JOBS_AT_A_TIME),
        element("span", { class: "quiet" }, `${offset + 1}–${offset + jobs.items.length} of ${number(jobs.total)}`),
        pager("Later jobs", offset + JOBS_AT_A_TIME),
      ),
    ...(Object.keys(set.context).length ? json("Context", set.context) : []),
    ...(set.status === "queued" ? [element("p", { class: "empty" }, "It waits for its turn.")] : json("Data", set.data)),
  );
  return set.status;
}
