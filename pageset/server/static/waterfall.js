// A set's jobs on a timeline.

import { setPath } from "./api.js";
import { byId, element, show } from "./dom.js";
import { counted, duration, readable } from "./words.js";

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

export const bodyOf = (setId, jobId) => `${setPath(setId)}/jobs/${jobId}/body`;

export function drawWaterfall(setId, jobs) {
  const { starts, span } = timeline(jobs);
  const percent = (seconds) => `${((seconds / span) * 100).toFixed(2)}%`;
  const row = (job) => {
    const place = starts.has(job) && { marginLeft: percent(starts.get(job)), width: percent(job.elapsed ?? 0) };
    const title = [`${job.method} ${readable(job.url)}`, counted(job.attempts, "attempt"), job.fact].filter(Boolean).join("\n");
    const note = job.fact || "no request of its own";
    const name = job.httpStatus ? element("a", { href: bodyOf(setId, job.jobId), download: "" }, job.interface) : job.interface;
    return element(
      "tr",
      { title, "data-status": job.status },
      element("td", { class: "wraps", style: { paddingLeft: `${16 + Math.min(job.level, 4) * 6}px` } }, name),
      element("td", { class: "verdict" }, job.httpStatus ?? job.status),
      element("td", { class: "cut quiet" }, place ? element("div", { class: "span", style: place }) : note),
      element("td", { class: "number quiet" }, duration(job.elapsed)),
    );
  };
  byId("waterfall").hidden = !jobs.length;
  show(byId("timeline"), `Timeline${starts.size ? ` · ${duration(span)}` : ""}`);
  show(byId("jobs"), jobs.map(row));
}
