// Elements are built from text nodes alone, so nothing from a crawled site is ever read as markup.

export const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(node.style, value);
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

export const element = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const shape = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Leaves an unchanged part alone, so that a selection or the focus within it survives each refresh.
export function show(parent, ...children) {
  const fresh = element("div", {}, ...children).childNodes;
  const same = fresh.length === parent.childNodes.length;
  if (!same || [...fresh].some((child, index) => !child.isEqualNode(parent.childNodes[index]))) {
    parent.replaceChildren(...fresh);
  }
}

// Puts nodes in order and moves only those that are out of place, since a moved node loses the focus.
export function arrange(parent, nodes) {
  const wanted = new Set(nodes);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  nodes.forEach((node, index) => {
    if (parent.children[index] !== node) parent.insertBefore(node, parent.children[index] ?? null);
  });
}

export function tell(notice, text) {
  notice.hidden = !text;
  show(notice, text);
}

export const number = (value) => value.toLocaleString("en");
export const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const badge = (status) => element("span", { class: "badge", "data-status": status }, status);
export const moment = (time) => new Date(time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
export const withoutScheme = (url) => url.replace(/^https?:\/\//, "");

export function duration(seconds) {
  if (seconds === null) return "–";
  return seconds < 1 ? `${(seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0)} ms` : `${seconds.toFixed(1)} s`;
}
