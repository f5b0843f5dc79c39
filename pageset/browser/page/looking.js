// What the driver sees of the page and of its frames, and the one thing that it does there: a click.
const CONTROLS = "button,summary,input[type=button],a,[role=button],[role=tab],[aria-expanded],[onclick],[hx-get],[hx-post],"
  + "[data-hx-get],[data-action],[data-toggle],[data-bs-toggle],[data-tab],[class*=more],[id*=more],[class*=tab]>li,[class*=pag]>li";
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

function describe(element, label) {
  const around = [];
  for (let up = element.parentElement; up && up !== document.body && around.length < 20; up = up.parentElement)
    around.push(`${up.localName} ${naming(up)}`);
  const icons = [...element.querySelectorAll("svg,use,i,span,img")].slice(0, 5);
  return {
    tag: element.localName,
    label,
    attributes: Object.fromEntries([...element.attributes].map(({ name, value }) => [name, value.slice(0, 300)])),
    icons: icons.map((icon) => `${naming(icon)} ${icon.getAttribute("href") ?? ""} ${icon.getAttribute("data-icon") ?? ""}`).join(" "),
    around,
    submits: element.type === "submit" && Boolean(element.closest("form")),
  };
}

function leadsAway(element) {
  const href = element.closest("a[href]")?.getAttribute("href").trim();
  return Boolean(href) && !/^(#(?![/!].)|javascript:)/i.test(href);
}

function candidates(selector) {
  const found = new Set(everywhere(selector ? `${CONTROLS},${selector}` : CONTROLS));
  for (const element of everywhere("div,span,li,h2,h3,h4,dt,p,i"))
    if (clickable.has(element) || element.onclick || element.__click) found.add(element);
  return found;
}

function lookAtControls(selector) {
  const ready = [], described = {};
  for (const element of candidates(selector)) {
    let number = numbers.get(element);
    if (number && !controls.has(number)) continue;
    const chosen = Boolean(selector) && element.matches(selector);
    // What holds other controls or whole blocks only listens for clicks on them.
    const isHolder = () => !element.matches("button,summary,a") && element.querySelector("a,button,input,select,p,li,[role=tab]");
    if (!chosen && (leadsAway(element) || isHolder() || element.parentElement?.closest("button,summary,a"))) continue;
    if (element.disabled || element.matches("[disabled],[aria-disabled=true],.disabled,.disabled>*") || !isShown(element)) continue;
    if (!number) numbers.set(element, (number = ++nextControl));
    const label = labelOf(element);
    if (controls.get(number)?.label !== label) described[number] = { ...describe(element, label), chosen };
    controls.set(number, { element, label });
    ready.push(number);
  }
  return { ready, described };
}

function newAnchors() {
  let html = "";
  for (const anchor of everywhere("a[href],area[href]")) {
    const href = anchor.getAttribute("href");
    if (anchorsSent.get(anchor) === href) continue;
    anchorsSent.set(anchor, href);
    const copy = anchor.cloneNode(false);
    // Other text is left for the crawl to encode, as it does in the served page.
    if (/^[ -~]*$/.test(href) && !/^#(?![/!])/.test(href) && typeof anchor.href === "string") copy.setAttribute("href", anchor.href);
    if (copy.localName === "a") copy.textContent = textOf(anchor);
    html += copy.outerHTML;
  }
  return html;
}

const own = {
  advance,
  scrollAway,
  scrollOn,
  look(selector, dismissed) {
    for (const number of dismissed) controls.delete(number);
    const { links, sockets, error } = tried;
    const seen = selector === null ? { ready: [], described: {} } : lookAtControls(selector);
    return { ...seen, anchors: newAnchors(), links: links.splice(0), sockets: sockets.splice(0), error, hasWorker };
  },
  click(number) {
    const { element } = controls.get(number);
    home ??= place(location);
    clicking = true;
    // Some tabs open when the button goes down.
    for (const kind of ["pointerdown", "mousedown", "pointerup", "mouseup"])
      element.dispatchEvent(new MouseEvent(kind, { bubbles: true, cancelable: true, composed: true, view: window }));
    element.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true, composed: true, view: window }));
  },
  dom: () => "<!DOCTYPE html>" + document.documentElement.outerHTML,
  state: () => document.readyState,
};
Object.defineProperty(window, "__pageset", { value: own });
