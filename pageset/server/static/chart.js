import { byId, shape, show } from "./dom.js";
import { number } from "./words.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [30, 300, 8, 98];
const SECONDS_AVERAGED = 3;

function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 4, 6, 8, 10].find((step) => step * unit >= value) * unit;
}

export function drawChart(samples) {
  const end = samples.at(-1)?.time ?? 0;
  const seconds = [30, 60, 120].find((span) => samples.length <= span) ?? 300;
  const most = roundUp(Math.max(2, ...samples.flatMap((sample) => [sample.sets, sample.errors])));
  const x = (time) => Math.max(LEFT, RIGHT - ((end - time) / seconds) * (RIGHT - LEFT)).toFixed(1);
  const y = (rate) => (BOTTOM - (rate / most) * (BOTTOM - TOP)).toFixed(1);
  const line = (name) => samples.map((sample) => `${x(sample.time)},${y(sample[name])}`).join(" ");
  const grid = [0, most / 2, most].flatMap((rate) => [
    shape("line", { class: "grid", x1: LEFT, x2: RIGHT, y1: y(rate), y2: y(rate) }),
    shape("text", { x: LEFT - 5, y: y(rate) }, number(rate)),
  ]);
  const floor = `${RIGHT},${BOTTOM} ${x(samples[0]?.time ?? end)},${BOTTOM}`;
  show(
    byId("chart"),
    grid,
    shape("polygon", { class: "area", points: `${line("sets")} ${floor}` }),
    shape("polyline", { class: "sets", points: line("sets") }),
    // Last and dashed, so that both show where every set fails.
    shape("polyline", { class: "errors", points: line("errors") }),
  );
  const span = seconds > 60 ? `last ${seconds / 60} minutes` : `last ${seconds} seconds`;
  const peak = (name) => Math.max(0, ...samples.map((sample) => sample[name]));
  show(byId("chart-span"), span);
  byId("chart").ariaLabel = `In the ${span}, up to ${peak("sets")} sets and ${peak("errors")} errors a second`;
  const recent = samples.slice(-SECONDS_AVERAGED);
  for (const name of ["sets", "errors", "requests"]) {
    const mean = recent.reduce((sum, sample) => sum + sample[name], 0) / (recent.length || 1);
    show(byId(`rate-${name}`), number(Number(mean.toFixed(mean < 10 ? 1 : 0))));
  }
}
