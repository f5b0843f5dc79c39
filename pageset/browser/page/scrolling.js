// Lightpanda lays nothing out, so there is nothing to scroll. In both engines the page is told instead that
// all of it is in view, and that the view is at its end.
const observers = new Set();
const scrollers = new Set();
const clickable = new WeakSet();
const shadows = new Set();
const isShown = (element) => element.isConnected && element.checkVisibility({ visibilityProperty: true });
const inView = { x: 0, y: 10, top: 10, left: 0, bottom: 110, right: 300, width: 300, height: 100 };
let height = 0, scrolled = 0, listensToScroll = false;

before(EventTarget.prototype, "addEventListener", function (kind) {
  if (!(this instanceof Element)) return void (listensToScroll ||= kind === "scroll");
  if (kind === "scroll") scrollers.add(this);
  else if (kind === "click") clickable.add(this);
});
// One engine gives the window a method of its own.
if (Object.hasOwn(window, "addEventListener")) before(window, "addEventListener", (kind) => (listensToScroll ||= kind === "scroll"));
const attachShadow = Element.prototype.attachShadow;
Element.prototype.attachShadow = function (options) {
  const root = attachShadow.call(this, options);
  shadows.add(root);
  return root;
};
const everywhere = (selector) => [document, ...shadows].flatMap((root) => [...root.querySelectorAll(selector)]);

window.IntersectionObserver = class IntersectionObserver {
  root = null;
  rootMargin = "0px";
  thresholds = [0];
  // For each target, whether it has been told that it is in view.
  targets = new Map();
  constructor(callback) {
    this.callback = callback;
  }
  observe(target) {
    this.targets.set(target, false);
    observers.add(this);
  }
  unobserve(target) {
    this.targets.delete(target);
  }
  disconnect() {
    this.targets.clear();
    observers.delete(this);
  }
  takeRecords() {
    return [];
  }
};

function tell(observer, targets, isIntersecting) {
  const rects = { boundingClientRect: inView, intersectionRect: inView, rootBounds: inView };
  // One at a time, since many callbacks look at their first entry alone.
  for (const target of targets) {
    if (!observer.targets.has(target)) continue;
    observer.targets.set(target, isIntersecting);
    const entry = { target, isIntersecting, isVisible: isIntersecting, intersectionRatio: Number(isIntersecting) };
    try {
      observer.callback.call(observer, [{ ...entry, ...rects, time: performance.now() }], observer);
    } catch (error) {
      failed(error);
    }
  }
}

// A page may listen on every one of its elements, and do much work each time. Only a few of those can scroll.
const MOST_SCROLLERS = 30;
function dropUnscrollable() {
  if (scrollers.size <= MOST_SCROLLERS) return;
  const kept = [...scrollers].filter((box) => /auto|scroll/.test(getComputedStyle(box).overflowY + getComputedStyle(box).overflow));
  scrollers.clear();
  for (const box of kept.slice(0, MOST_SCROLLERS)) scrollers.add(box);
}

function standAt(position) {
  dropUnscrollable();
  scrolled = position;
  const define = (owner, name, get) => Object.defineProperty(owner, name, { get, set() {}, configurable: true });
  for (const name of ["scrollY", "pageYOffset"]) define(window, name, () => scrolled);
  for (const box of [document.documentElement, document.body, ...scrollers]) {
    if (!box) continue;
    define(box, "scrollHeight", () => height);
    define(box, "scrollTop", () => scrolled);
    define(box, "clientHeight", () => innerHeight);
    define(box, "offsetHeight", () => (scrollers.has(box) ? innerHeight : height));
  }
  // Offsets must agree with the rectangles, or a list that measures where it ends would find that it was passed.
  const isRoot = (element) => element === document.body || element === document.documentElement;
  define(HTMLElement.prototype, "offsetTop", function () {
    return isRoot(this) || sweeping ? 0 : scrolled + inView.top;
  });
  define(HTMLElement.prototype, "offsetParent", function () {
    return isRoot(this) || !isShown(this) ? null : document.body;
  });
  for (const [owner, name] of [[HTMLElement, "offsetHeight"], [Element, "clientHeight"], [Element, "scrollHeight"]])
    define(owner.prototype, name, () => inView.height);
  Element.prototype.getBoundingClientRect = function () {
    const top = isRoot(this) || (sweeping && !scrollers.has(this)) ? -scrolled : inView.top;
    return { ...inView, top, y: top, height: inView.bottom - top };
  };
}

// A virtual list shows only the rows at its scroll position, and is as tall as all of them. It is swept from top to
// bottom, in steps that grow for as long as each view shares a link with the one before.
let sweeping = null;
function sweep() {
  const shown = new Set(everywhere("a[href]").map((anchor) => anchor.getAttribute("href")));
  if (!sweeping) {
    for (const box of everywhere("[onscroll]")) scrollers.add(box);
    if (!(listensToScroll || window.onscroll || scrollers.size)) return false;
    const sizes = everywhere("[style*=px]").flatMap((element) => [...element.getAttribute("style").matchAll(TALL)]);
    const extent = sizes.reduce((most, found) => Math.max(most, Number(found[1])), 0);
    if (!extent) return false;
    height = Math.max(height, extent + innerHeight);
    sweeping = { extent, step: 60, at: 0, shown, lasting: shown };
  } else {
    const { shown: before, lasting } = sweeping;
    const news = [...shown].some((href) => !before.has(href));
    const kept = [...shown].filter((href) => before.has(href)).length;
    const dropped = before.size - kept;
    // What every view has shown is the page around the list.
    const overlap = [...shown].filter((href) => before.has(href) && !lasting.has(href)).length;
    Object.assign(sweeping, { shown, lasting: new Set([...lasting].filter((href) => shown.has(href))) });
    if (!news || overlap > 2 * dropped) sweeping.step *= 1.5;
    if (sweeping.at >= sweeping.extent) return Boolean((sweeping = null));
  }
  standAt((sweeping.at = Math.min(sweeping.at + Math.round(sweeping.step), sweeping.extent)));
  announceScroll();
  return true;
}
const TALL = /(?:^|[;\s])(?:(?:min-)?height|padding-bottom):\s*([3-9]\d\d|\d{4,})(?:\.\d+)?px/g;

let seenAgain = [];
// A target comes into view anew only if it has left it, so a scroll has two halves.
function scrollAway() {
  seenAgain = [...observers].map((observer) => {
    const targets = [...observer.targets.keys()];
    // A router watches links only to fetch their pages ahead.
    const links = targets.filter((target) => target.matches?.("a[href]"));
    return [observer, targets.filter((target) => (links.length < 2 || !links.includes(target)) && target.tagName !== "IMG")];
  });
  for (const [observer, targets] of seenAgain) tell(observer, targets.filter((each) => observer.targets.get(each)), false);
}

const mayScroll = () =>
  Boolean(listensToScroll || window.onscroll || observers.size || scrollers.size || document.querySelector("[onscroll],iframe[loading=lazy]"));

function scrollOn() {
  height += 5000;
  for (const box of everywhere("[onscroll]")) scrollers.add(box);
  for (const frame of everywhere("iframe[loading=lazy]")) frame.setAttribute("loading", "eager");
  standAt(height - innerHeight);
  // An element with `display: contents`, as frameworks wrap their islands in, has no box of its own.
  const hasBox = (target) => isShown(target) || (getComputedStyle(target).display === "contents" && target.isConnected);
  for (const [observer, targets] of seenAgain) tell(observer, targets.filter(hasBox), true);
  announceScroll();
}

function announceScroll() {
  for (const box of scrollers) box.isConnected ? box.dispatchEvent(new Event("scroll")) : scrollers.delete(box);
  document.dispatchEvent(new Event("scroll", { bubbles: true }));
}
