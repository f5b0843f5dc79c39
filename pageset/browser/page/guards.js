// Keeps the page from leaving, submitting or talking past the driver, and notes what it tried.
const tried = { links: [], sockets: [], error: null };
let clicking = false;

function failed(error) {
  // What a refused request causes is no fault of the engine.
  if (error instanceof ReferenceError || (error instanceof TypeError && !/fetch|network|load/i.test(error.message)))
    tried.error ??= String(error).slice(0, 200);
}
addEventListener("error", (event) => failed(event.error));
addEventListener("unhandledrejection", (event) => failed(event.reason));

addEventListener("submit", (event) => (event.preventDefault(), event.stopImmediatePropagation()), true);
HTMLFormElement.prototype.submit = HTMLFormElement.prototype.requestSubmit = () => {};
window.open = (url) => (url && tried.links.push(new URL(url, location.href).href), null);
window.alert = window.print = window.close = () => {};
window.confirm = () => false;
window.prompt = () => null;
Navigator.prototype.sendBeacon = () => true;
for (const name of ["SharedWorker", "RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport"]) delete window[name];
delete Navigator.prototype.serviceWorker;

class DeadStream extends EventTarget {
  static CONNECTING = 0;
  static OPEN = 1;
  static CLOSING = 2;
  static CLOSED = 3;
  readyState = 0;
  constructor(url) {
    super();
    tried.sockets.push((this.url = new URL(url, location.href).href));
    // A client that can also poll does so once its socket has failed.
    addTimer(() => {
      this.readyState = 3;
      for (const kind of ["error", "close"]) {
        const event = Object.assign(new Event(kind), { code: 1006 });
        this.dispatchEvent(event);
        this["on" + kind]?.(event);
      }
    }, 0, [], false);
  }
  send() {}
  close() {}
}
window.WebSocket = class WebSocket extends DeadStream {};
window.EventSource = class EventSource extends DeadStream {};

// A router that a click sends to another page would load that page's data into this one.
const place = (url) => (url.pathname + (/^#[/!]/.test(url.hash) ? url.hash.split("?")[0] : "")).replace(/(\/page\/\d+)?\/?$/, "/");
let home;
for (const name of ["pushState", "replaceState"])
  before(History.prototype, name, (_state, _title, to) => {
    if (!clicking || to == null) return;
    const url = new URL(to, location.href);
    if (place(url) === home || (home.length > 1 && place(url).startsWith(home) && /\/\D+\/$/.test(place(url)))) return;
    tried.links.push(url.href);
    throw new DOMException("The page is not to be left", "SecurityError");
  });

// The names that scripts have assigned to, which tells a deleted cookie from one that the engine never took.
const cookiesWritten = new Set();
for (let owner = document; owner; owner = Object.getPrototypeOf(owner)) {
  const real = Object.getOwnPropertyDescriptor(owner, "cookie");
  if (!real?.set) continue;
  const set = function (text) {
    cookiesWritten.add(String(text).split("=")[0].trim());
    real.set.call(this, text);
  };
  Object.defineProperty(owner, "cookie", { ...real, set });
}
