// What the driver sees of the page and of its frames, and the one thing that it does there: a click.
const CONTROLS = "button,summary,input[type=button],[role=button],[role=tab],[aria-expanded],[onclick],[hx-get],[hx-post],"
  + "[data-hx-get],[data-action],[data-toggle],[data-bs-toggle],[data-tab],[class*=more],[id*=more],[class*=tab]>li,[class*=pag]>li,"
  + "a:not([href^='/'],[href^=http])";
const anchorsSent = new WeakMap();
const numbers = new WeakMap();
// By number: each control that the driver may yet click, and how it was described.
const controls = new Map();
let nextControl = 0;

const naming = (element) => ["role", "id", "class"].map((name) => element.getAttribute(name) ?? "").join(" ").slice(0, 300);
const textOf = (element) => element.textContent.replace(/\s+/g, " ").trim().slice(0, 120);
const labelOf = (element) => {
  const text = textOf(element);
  const spoken = element.getAttribute("aria-label") || element.getAttribute("title") || element.querySelector("img")?.alt;
  return /[\p{L}\p{N}]/u.test(text) ? text : spoken || (element.tagName === "INPUT" && element.value) || text;
};

// A form for a review or a question, and not one that wraps the whole page.
const isWrittenIn = (form) => Boolean(form.querySelector("textarea,input[type=email]")) && !form.querySelector("h1");

function describe(element, label) {
  const around = [];
  for (let up = element.parentElement; up && up !== document.body && around.length < 20; up = up.parentElement)
    around.push(`${up.localName} ${naming(up)}`);
  const form = element.closest("form"), isButton = element.matches("button,input");
  const icons = [...element.querySelectorAll("svg,use,i,span,img")].slice(0, 5);
  return {
    tag: element.localName,
    label,
    attributes: Object.fromEntries([...element.attributes].map(({ name, value }) => [name, value.slice(0, 300)])),
    icons: icons.map((icon) => `${naming(icon)} ${icon.getAttribute("href") ?? ""} ${icon.getAttribute("data-icon") ?? ""}`).join(" "),
    around,
    submits: Boolean(form) && (element.type === "submit" || (isButton && isWrittenIn(form))),
  };
}

function leadsAway(element) {
  const href = element.closest("a[href]")?.getAttribute("href").trim();
  return Boolean(href) && !/^(#(?![/!].)|javascript:)/i.test(href);
}

const listens = (element) => clickable.has(element) || element.onclick || element.__click;

function candidates(selector) {
  const found = new Set(everywhere(selector ? `${CONTROLS},${selector}` : CONTROLS));
  for (const element of everywhere("div,span,li,article,tr,h2,h3,h4,dt,p,i")) if (listens(element)) found.add(element);
  return found;
}

// One of a row of boxes that a router opens, where another site would have links.
function isCard(element) {
  if (!listens(element) || !element.querySelector("h2,h3,h4,img,p,td") || element.querySelector("a[href]")) return false;
  return [element.previousElementSibling, element.nextElementSibling].some((other) => other && listens(other) && other.className === element.className);
}

function lookAtControls(selector) {
  const ready = [], described = {};
  for (const element of candidates(selector)) {
    let number = numbers.get(element);
    if (number && !controls.has(number)) continue;
    const chosen = Boolean(selector) && element.matches(selector);
    // What holds other controls or whole blocks only listens for clicks on them.
    const isHolder = () => !element.matches("button,summary,a") && element.querySelector("a,button,input,select,p,li,[role=tab]");
    const card = isCard(element);
    if (!chosen && (leadsAway(element) || (!card && isHolder()) || element.parentElement?.closest("button,summary,a"))) continue;
    if (element.disabled || element.matches("[disabled],[aria-disabled=true],.disabled,.disabled>*") || !isShown(element)) continue;
    if (!number) numbers.set(element, (number = nextNumber()));
    const label = card ? "" : labelOf(element);
    if (controls.get(number)?.label !== label) described[number] = { ...describe(element, label), chosen };
    controls.set(number, { element, label });
    ready.push(number);
  }
  return { ready, described };
}

// A route in the hash leaves no room for an anchor, so routers spell one as `#/guide?id=heading`.
function isPlaceOnThisPage(href) {
  const [, route, id] = /^(#[/!][^?]*)\?\w+=([^&]+)$/.exec(href) ?? [];
  return route === (location.hash.split("?")[0] || "#/") && !!document.getElementById(new URLSearchParams(`=${id}`).get(""));
}

function newAnchors() {
  let html = "";
  for (const anchor of everywhere("a[href],area[href]")) {
    const href = anchor.getAttribute("href");
    if (anchorsSent.get(anchor) === href) continue;
    anchorsSent.set(anchor, href);
    if (isPlaceOnThisPage(href)) continue;
    const copy = anchor.cloneNode(false);
    // Other text is left for the crawl to encode, as it does in the served page.
    if (/^[ -~]*$/.test(href) && !/^#(?![/!])/.test(href) && typeof anchor.href === "string") copy.setAttribute("href", anchor.href);
    if (copy.localName === "a") copy.textContent = textOf(anchor);
    html += copy.outerHTML;
  }
  return html;
}

function look(selector, dismissed) {
  for (const number of dismissed) controls.delete(number);
  const { links, sockets, error } = tried;
  const seen = selector === null ? { ready: [], described: {} } : lookAtControls(selector);
  const elements = document.getElementsByTagName("*").length;
  return { ...seen, anchors: newAnchors(), links: links.splice(0), sockets: sockets.splice(0), error, elements, scrolls: mayScroll() };
}

async function click(number) {
  const element = controls.get(number)?.element;
  const folded = element?.matches("details:not([open])>summary") && element.parentElement;
  let toggled = false;
  if (folded) folded.addEventListener("toggle", () => (toggled = true));
  home ??= place(location);
  clicking = true;
  // Some tabs open when the button goes down.
  for (const kind of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"])
    element?.dispatchEvent(new MouseEvent(kind, { bubbles: true, cancelable: true, composed: true, view: window }));
  if (!folded) return;
  // One engine opens no <details>, and tells nobody when a script does.
  folded.setAttribute("open", "");
  await sleep(5);
  if (!toggled) folded.dispatchEvent(new Event("toggle"));
}

// An option of a menu is found by its name and value, and one that a script drew as a button by its text.
async function choose(name, value, text) {
  const named = everywhere("select,input[type=radio]").filter((each) => name && each.name === name);
  const control = named.find((each) => each.localName === "select" || each.value === value);
  if (control?.localName === "select") for (const option of control.options) option.selected = option.value === value;
  else for (const radio of named) radio.checked = radio === control;
  const element = control ?? ["button", "label", "li"].flatMap(everywhere).find((each) => textOf(each) === text && !leadsAway(each));
  if (!control) element?.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, view: window }));
  else for (const kind of ["input", "change"]) control.dispatchEvent(new Event(kind, { bubbles: true }));
}

// Sites that want to seem quick hold their scripts back until the visitor stirs. Some ignore the first move.
async function stir() {
  const kinds = ["mouseover", "mousemove", "mousemove", "pointermove", "touchstart", "touchend", "wheel", "keydown"];
  for (const kind of kinds) {
    const event = new (kind.includes("mo") ? MouseEvent : Event)(kind, { bubbles: true });
    (document.body ?? document).dispatchEvent(Object.assign(event, kind === "keydown" && { key: "Shift" }));
  }
}

async function scroll() {
  scrollAway();
  await rest();
  scrollOn();
}

// The rules of linked sheets that may hide a text or strike it out, which is all that the tables ask of a sheet.
function telling(rules) {
  return [...rules].map((rule) => {
    if (rule.styleSheet) return telling(rule.styleSheet.cssRules);
    if (!rule.selectorText) return rule.cssRules && (!rule.media || matchMedia(rule.media.mediaText).matches) ? telling(rule.cssRules) : "";
    const said = rule.cssText.match(/(?<=[{;]\s*)(?:display|text-decoration(?:-line)?):[^;}]+/g);
    return said && /[.#]/.test(rule.selectorText) && !rule.selectorText.includes("<") ? `${rule.selectorText}{${said.join(";")}}` : "";
  }).join("");
}

// The page as HTML, with those rules and with its open shadow roots.
function dom() {
  const roots = [...shadows].filter((root) => root.mode === "open");
  roots.forEach((root, index) => root.host.setAttribute("data-pageset-root", index));
  const whole = (html) =>
    html.replace(/ data-pageset-root="(\d+)">/g, (_, index) => `><template shadowrootmode="open">${whole(roots[index]?.innerHTML ?? "")}</template>`);
  const html = whole(document.documentElement.outerHTML);
  for (const root of roots) root.host.removeAttribute("data-pageset-root");
  let rules = "";
  for (const sheet of document.styleSheets)
    try {
      if (sheet.href) rules += telling(sheet.cssRules);
    } catch {
      // A sheet of another origin is closed to scripts.
    }
  return "<!DOCTYPE html>" + (rules ? html.replace("</head>", () => `<style>${rules}</style></head>`) : html);
}

// The driver talks to the top of the page, which passes each word on to the frames of its origin.
function reach(frame) {
  try {
    return frame?.__pageset;
  } catch {}
}
const framesSeen = new WeakSet();
function frames() {
  return everywhere("iframe,frame").flatMap((element) => {
    const inner = reach(element.contentWindow);
    if (!inner && !framesSeen.has(element)) framesSeen.add(element), beginUnseen();
    return inner ? inner.frames() : [];
  }).concat({ advance, look, click, scroll, stir, sweep });
}
const above = window.parent === window ? undefined : reach(window.parent);
const nextNumber = above?.nextNumber ?? (() => ++nextControl);
const joined = (one, other) =>
  Array.isArray(one) ? one.concat(other) : one && typeof one === "object" ? { ...one, ...other } : one && other && one + other || one || other;

Object.defineProperty(window, "__pageset", {
  value: {
    frames,
    nextNumber,
    async advance(...args) {
      const states = await Promise.all(frames().map((frame) => frame.advance(...args)));
      return ["waiting", "going", "unseen", "done"].find((state) => states.includes(state));
    },
    look(...args) {
      const [all, ...others] = frames().map((frame) => frame.look(...args));
      for (const seen of others) for (const key in seen) all[key] = joined(all[key], seen[key]);
      return all;
    },
    click: async (number) => void (await Promise.all(frames().map((frame) => frame.click(number)))),
    scroll: async () => void (await Promise.all(frames().map((frame) => frame.scroll()))),
    stir: async () => void (await Promise.all(frames().map((frame) => frame.stir()))),
    sweep: () => frames().map((frame) => frame.sweep()).some(Boolean),
    cookiesWritten: () => [...cookiesWritten],
    choose,
    dom,
    isParsed: () => location.href !== "about:blank" && document.readyState !== "loading",
  },
});

// A frame of another origin is out of the driver's reach, so it lets its own time pass.
if (window.parent !== window && !above)
  (async () => {
    for (let time = 15000; ; await sleep(10)) time = (await advance(time, false), 0);
  })();
