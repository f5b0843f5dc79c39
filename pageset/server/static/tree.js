// The tree of page sets. It holds only what is open, a hundred rows of a level at a time.

import { get } from "./api.js";
import { arrange, badge, byId, counted, element, number, show, withoutScheme } from "./dom.js";

const STEP = 100;
const MOST_PER_REQUEST = 1000;
const list = byId("tree");

class Level {
  constructor(parent) {
    Object.assign(this, { parent, wanted: STEP, items: [], total: 0 });
  }
}

export class Tree {
  #levels = new Map();
  #nodes = new Map();
  #rows = [];
  #query = {};
  #current = null;
  #chosen = null;

  constructor(onChoose, onError) {
    this.onChoose = onChoose;
    const handle = (method) => (event) => {
      const row = this.#rows.find(({ key }) => this.#nodes.get(key).contains(event.target));
      if (row) method.call(this, row, event).catch(onError);
    };
    list.addEventListener("click", handle(this.#click));
    list.addEventListener("keydown", handle(this.#key));
  }

  get #filtered() {
    return Boolean(this.#query.status || this.#query.url);
  }

  reset(crawl, query) {
    [this.crawl, this.#query, this.#current] = [crawl, query, null];
    this.#levels = new Map([[null, new Level(null)]]);
    this.#draw();
    show(byId("tree-note"), "Loading…");
  }

  choose(id) {
    this.#chosen = id;
    this.#draw();
  }

  async refresh() {
    const levels = this.#levels;
    // A set that found a better parent may be gone from under its old one.
    const forget = (level) => (error) => {
      if (error.status !== 404 || !level.parent) throw error;
      levels.delete(level.parent);
    };
    await Promise.all([...levels.values()].map((level) => this.#load(level, 0).catch(forget(level))));
    if (levels !== this.#levels) return;
    const { total } = levels.get(null);
    const note = this.#filtered ? counted(total, "matching set") : counted(total, "seed");
    show(byId("tree-note"), `${note} · Arrow keys move and open, Enter shows a set`);
    this.#draw();
  }

  async #load(level, from) {
    const path = `api/crawls/${this.crawl}/${this.#filtered ? "sets" : "tree"}`;
    const query = { ...this.#query, parent: level.parent };
    const items = level.items.slice(0, from);
    let page;
    do {
      const limit = Math.min(level.wanted - items.length, MOST_PER_REQUEST) || 1;
      page = await get(path, { ...query, offset: items.length, limit });
      items.push(...page.items);
    } while (page.items.length && items.length < Math.min(level.wanted, page.total));
    Object.assign(level, { items, total: page.total });
  }

  #flatten(level, depth, seen, above) {
    const rows = [];
    for (const [index, set] of level.items.entries()) {
      if (seen.has(set.jobId)) continue;
      seen.add(set.jobId);
      const below = this.#levels.get(set.jobId);
      const opens = set.children > 0 && !this.#filtered;
      rows.push({ key: set.jobId, set, level, depth, index, opens, open: Boolean(below), above });
      if (below) rows.push(...this.#flatten(below, depth + 1, seen, set));
    }
    if (level.items.length < level.total) rows.push({ key: `more ${level.parent}`, level, depth });
    return rows;
  }

  #draw() {
    const root = this.#levels.get(null);
    this.#rows = root ? this.#flatten(root, 1, new Set()) : [];
    const has = (key) => this.#rows.some((row) => row.key === key);
    const stop = [this.#current, this.#chosen].find(has) ?? this.#rows[0]?.key;
    this.#nodes = new Map(this.#rows.map((row) => [row.key, this.#node(row, row.key === stop)]));
    arrange(list, [...this.#nodes.values()]);
  }

  #node({ key, set, level, depth, index, opens, open, above }, isTabStop) {
    const node = this.#nodes.get(key) ?? element("li", { role: "treeitem" });
    node.tabIndex = isTabStop ? 0 : -1;
    node.ariaLevel = depth;
    node.style.paddingLeft = `${Math.min(depth, 12) * 16 - 8}px`;
    if (!set) {
      const left = level.total - level.items.length;
      show(node, element("span", { class: "more" }, `Show ${Math.min(STEP, left)} more of ${number(left)}`));
      return node;
    }
    Object.assign(node, { ariaSelected: key === this.#chosen, ariaExpanded: opens ? open : null });
    Object.assign(node, { ariaPosInSet: index + 1, ariaSetSize: level.total, title: set.url });
    const origin = above && /^https?:\/\/[^/]+(?=\/)/.exec(above.url)[0];
    const label = origin && set.url.startsWith(`${origin}/`) ? set.url.slice(origin.length) : withoutScheme(set.url);
    show(
      node,
      element("span", { class: "twisty", "aria-hidden": true }),
      element("span", { class: "cut code" }, label),
      opens && element("span", { class: "quiet" }, counted(set.children, "set")),
      badge(set.status),
    );
    return node;
  }

  #focus(row) {
    if (!row) return;
    this.#current = row.key;
    this.#draw();
    this.#nodes.get(row.key)?.focus();
  }

  async #toggle(id) {
    if (!this.#levels.delete(id)) {
      const level = new Level(id);
      this.#levels.set(id, level);
      await this.#load(level, 0);
    }
    this.#draw();
  }

  async #activate(row) {
    if (row.set) return this.onChoose(row.key);
    const from = row.level.items.length;
    row.level.wanted = from + STEP;
    await this.#load(row.level, from);
    this.#focus({ key: row.level.items[from]?.jobId });
  }

  async #click(row, event) {
    const onTwisty = event.target.matches(".twisty");
    this.#focus(row);
    if (row.opens && (onTwisty || !row.open)) await this.#toggle(row.key);
    if (!(onTwisty && row.opens)) await this.#activate(row);
  }

  async #key(row, event) {
    const rows = this.#rows;
    const at = rows.indexOf(row);
    const action = {
      ArrowDown: () => this.#focus(rows[at + 1]),
      ArrowUp: () => this.#focus(rows[at - 1]),
      Home: () => this.#focus(rows[0]),
      End: () => this.#focus(rows.at(-1)),
      ArrowRight: () => (row.open ? this.#focus(rows[at + 1]) : row.opens && this.#toggle(row.key)),
      ArrowLeft: () => (row.open ? this.#toggle(row.key) : this.#focus(rows.find(({ key }) => key === row.level.parent))),
      Enter: () => this.#activate(row),
      " ": () => this.#activate(row),
    }[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    await action();
  }
}
