// The tree of page sets. It holds only what is open, a hundred rows of a level at a time.

import { amend, go, here, wholeNumber } from "./address.js";
import { crawlPath, get } from "./api.js";
import { arrange, badge, byId, element, show, urlText } from "./dom.js";
import { statusWord } from "./standing.js";
import { counted, number, withoutScheme } from "./words.js";

const STEP = 100;
const MOST_PER_REQUEST = 1000;
const list = byId("tree");

class Level {
  constructor(parent, wanted = 0) {
    Object.assign(this, { parent, wanted: Math.max(wanted, STEP), items: [], total: 0 });
  }
}

export class Tree {
  #levels = new Map();
  #nodes = new Map();
  #rows = [];
  #subject;
  #query = {};
  #current = null;
  // From a seed down to the chosen set.
  #path = [];
  #revealed = null;

  constructor(onError) {
    const handle = (method) => (event) => {
      const row = this.#rows.find(({ key }) => this.#nodes.get(key).contains(event.target));
      if (row) method.call(this, row, event).catch(onError);
    };
    list.addEventListener("click", handle(this.#click));
    list.addEventListener("keydown", handle(this.#key));
  }

  get isFiltered() {
    return Object.values(this.#query).some(Boolean);
  }

  // Starts afresh if the crawl or the filter is another.
  show(crawl, query) {
    const subject = JSON.stringify([crawl.crawlId, query]);
    this.crawl = crawl;
    if (subject !== this.#subject) {
      this.#subject = subject;
      [this.#query, this.#current, this.#path, this.#revealed] = [query, null, [], null];
      this.#levels = new Map([[null, new Level(null, wholeNumber(here().shown))]]);
    }
    this.#draw();
  }

  // Opens the levels above the chosen set, and brings it into view.
  async reveal(path) {
    const id = path.at(-1).jobId;
    if (id === this.#revealed) return;
    [this.#path, this.#revealed, this.#current] = [path, id, id];
    const closed = this.isFiltered ? [] : path.slice(0, -1).filter(({ jobId }) => !this.#levels.has(jobId));
    await Promise.all(closed.map(({ jobId }) => this.#toggle(jobId)));
    this.#draw();
    const node = this.#nodes.get(id);
    const offset = node && node.offsetTop - list.scrollTop;
    if (offset < 0 || offset > list.clientHeight - node?.offsetHeight) list.scrollTop = node.offsetTop - list.clientHeight / 2;
  }

  // Goes to the first row. With `choose` it shows the set at the very URL that was typed, or else the first.
  enter(choose) {
    const exact = choose && this.#levels.get(null).exact;
    const row = this.#rows.find(({ key }) => key === exact) ?? this.#rows[0];
    this.#focus(row);
    if (choose && row) go({ set: exact || row.key });
  }

  // Gives the number of seeds, or of the sets that match.
  async refresh() {
    const levels = this.#levels;
    // A set that found a better parent may be gone from under its old one.
    const forget = (level) => (error) => {
      if (error.status !== 404 || !level.parent) throw error;
      levels.delete(level.parent);
    };
    await Promise.all([...levels.values()].map((level) => this.#load(level, 0).catch(forget(level))));
    return { total: levels.get(null).total };
  }

  async #load(level, from) {
    const path = `${crawlPath(this.crawl.crawlId)}/${this.isFiltered ? "sets" : "tree"}`;
    const query = { ...this.#query, parent: level.parent };
    const items = level.items.slice(0, from);
    let page;
    do {
      const limit = Math.min(level.wanted - items.length, MOST_PER_REQUEST) || 1;
      page = await get(path, { ...query, offset: items.length, limit });
      items.push(...page.items);
    } while (page.items.length && items.length < Math.min(level.wanted, page.total));
    Object.assign(level, { items, total: page.total, exact: page.exact });
  }

  #flatten(level, depth, seen, above) {
    const rows = [];
    // The way to the chosen set shows even where it lies beyond the rows that are loaded.
    const onPath = this.isFiltered || !level.total ? [] : this.#path.filter((set) => set.parentSetId === level.parent);
    for (const [index, set] of [...level.items, ...onPath].entries()) {
      if (seen.has(set.jobId)) continue;
      seen.add(set.jobId);
      const below = this.#levels.get(set.jobId);
      const opens = set.children > 0 && !this.isFiltered;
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
    const stop = [this.#current, here().set].find(has) ?? this.#rows[0]?.key;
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
    Object.assign(node, { ariaSelected: key === here().set, ariaExpanded: opens ? open : null });
    Object.assign(node, { ariaPosInSet: index + 1, ariaSetSize: level.total });
    const origin = above && /^https?:\/\/[^/]+(?=\/)/.exec(above.url)[0];
    const label = origin && set.url.startsWith(`${origin}/`) ? set.url.slice(origin.length) : withoutScheme(set.url);
    show(
      node,
      element("span", { class: "twisty", "aria-hidden": true }),
      urlText(set.url, label),
      opens && element("span", { class: "quiet" }, counted(set.children, "set")),
      badge(statusWord(this.crawl, set.status), set.status),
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
      await this.#load(level, 0).catch((error) => {
        this.#levels.delete(id);
        throw error;
      });
    }
    this.#draw();
  }

  async #activate(row) {
    if (row.set) return go({ set: row.key });
    const from = row.level.items.length;
    row.level.wanted = from + STEP;
    await this.#load(row.level, from);
    if (!row.level.parent) amend({ shown: row.level.wanted });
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
