// Elements are built from text nodes alone, so nothing from a crawled site is ever read as markup.

import { number, readable } from "./words.js";

export const byId = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(node.style, value);
    else if (value !== null && value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

export const element = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const shape = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Changes nodes in place, so that a selection, the focus or a click that has begun survives each refresh.
function patch(parent, fresh) {
  const old = [...parent.childNodes];
  fresh.forEach((child, index) => {
    const node = old[index];
    if (!node) parent.append(child);
    else if (node.nodeName !== child.nodeName) node.replaceWith(child);
    else if (node.isEqualNode(child)) return;
    else if (node.nodeType === Node.TEXT_NODE) node.data = child.data;
    else {
      for (const name of node.getAttributeNames()) if (!child.hasAttribute(name)) node.removeAttribute(name);
      for (const { name, value } of child.attributes) name === "style" ? (node.style.cssText = value) : node.setAttribute(name, value);
      patch(node, [...child.childNodes]);
    }
  });
  for (const child of old.slice(fresh.length)) child.remove();
}

export const show = (parent, ...children) => patch(parent, [...element("div", {}, ...children).childNodes]);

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

export const badge = (text, status = text) => element("span", { class: "badge", "data-status": status }, text);

// Too long a URL loses its start, since its end tells it from the others.
export const urlText = (url, text = url) =>
  element("span", { class: "cut url", title: readable(url) }, element("bdi", { dir: "ltr" }, readable(text)));

// Fills a footer that holds a link back, a text and a link on. `to` gives the address of an offset.
export function showPager(pager, offset, step, total, to) {
  const [back, range, on] = pager.children;
  pager.hidden = total <= step && !offset;
  for (const [link, target, isOpen] of [
    [back, Math.max(Math.min(offset - step, total - 1), 0), offset > 0],
    [on, offset + step, offset + step < total],
  ]) {
    link.href = to(isOpen ? target : offset);
    link.ariaDisabled = isOpen ? null : "true";
  }
  show(range, offset < total ? `${number(offset + 1)}–${number(Math.min(offset + step, total))} of ${number(total)}` : "");
}
