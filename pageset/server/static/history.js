// A product's price over the kept crawls of its crawl's name.

import { crawlPath, get, urlOf } from "./api.js";
import { byId, element, shape, show } from "./dom.js";
import { Part } from "./part.js";
import { moment, number } from "./words.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [44, 292, 10, 62];
const ROWS_SHOWN = 10;

function chart(points) {
  const priced = points.filter(({ price }) => typeof price === "number");
  if (!priced.length) return null;
  const scale = (values, from, to) => {
    const [least, most] = [Math.min(...values), Math.max(...values)];
    return (value) => (from + (most > least ? (value - least) / (most - least) : 0.5) * (to - from)).toFixed(1);
  };
  const [time, prices] = [({ fetchedAt }) => Date.parse(fetchedAt), priced.map(({ price }) => price)];
  const [x, y] = [scale(priced.map(time), LEFT, RIGHT), scale(prices, BOTTOM, TOP)];
  const ends = [...new Set([Math.min(...prices), Math.max(...prices)])];
  const dot = (point) =>
    shape(
      "circle",
      { cx: x(time(point)), cy: y(point.price), r: 2.5, class: point.availability === "OutOfStock" ? "hollow" : null },
      shape("title", {}, `${moment(point.fetchedAt)}: ${number(point.price)} ${point.availability ?? ""}`),
    );
  return shape(
    "svg",
    { class: "chart", viewBox: "0 0 300 72", role: "img", "aria-label": `The price was ${ends.map(number).join(" to ")}` },
    ends.flatMap((price) => [
      shape("line", { class: "grid", x1: LEFT, x2: RIGHT, y1: y(price), y2: y(price) }),
      shape("text", { x: LEFT - 5, y: y(price) }, number(price)),
    ]),
    shape("polyline", { class: "sets", points: priced.map((point) => `${x(time(point))},${y(point.price)}`).join(" ") }),
    priced.map(dot),
  );
}

function draw(found) {
  const { points = [], path, url } = found ?? {};
  if (points.length < 2) return show(byId("history"));
  const changes = points.filter((each, at) => ["price", "availability"].some((name) => each[name] !== points[at - 1]?.[name]));
  const line = ({ fetchedAt, price, currency, availability }) =>
    element("li", {}, `${moment(fetchedAt)} · ${[price === null ? "no price" : number(price), currency, availability].filter(Boolean).join(" ")}`);
  show(
    byId("history"),
    element("h3", {}, `History over ${points.length} crawls`),
    chart(points),
    element("ul", { class: "quiet" }, changes.slice(-ROWS_SHOWN).map(line)),
    element(
      "p",
      {},
      element("a", { href: urlOf(path, { url, format: "csv" }), download: "" }, "Download this history"),
      " · ",
      element("a", { href: urlOf(path, { format: "csv" }), download: "" }, "Download that of all products"),
    ),
  );
}

export const history = new Part(async ({ crawlId, setId }) => {
  const path = `${crawlPath(crawlId)}/history`;
  const points = await get(path, { set: setId }, { patient: true });
  return { path, points, url: points[0]?.url };
}, draw);
