// The page's timers run only when the driver lets them, and then without waiting. So a load takes no longer
// than its work, and a slow site trips none of the page's own timeouts.
const sleep = ((real) => (ms) => new Promise((done) => real(done, ms)))(setTimeout.bind(window));
const dateNow = Date.now.bind(Date);
const timers = new Map();
// An animation sets timer after timer for ever.
const LONGEST_CHAIN = 60;
let now = 0, horizon = 0, nextTimer = 1e6, chain = 0, ahead = 0, activity = 0, pending = 0;

function addTimer(run, delay, args, repeats) {
  delay = Math.max(Number(delay) || 0, repeats ? 4 : 0);
  timers.set(++nextTimer, { run, args, delay, repeats, due: now + delay, set: dateNow(), chain: chain + 1 });
  return nextTimer;
}
const idleTime = { didTimeout: false, timeRemaining: () => 50 };
window.setTimeout = (run, delay, ...args) => addTimer(run, delay, args, false);
window.setInterval = (run, delay, ...args) => addTimer(run, delay, args, true);
window.requestAnimationFrame = (run) => addTimer(() => run(performance.now()), 16, [], false);
window.requestIdleCallback = (run) => addTimer(run, 1, [idleTime], false);
window.clearTimeout = window.clearInterval = window.cancelAnimationFrame = window.cancelIdleCallback = (id) =>
  void timers.delete(Number(id));
AbortSignal.timeout = () => new AbortController().signal;

// A debounce looks at the clock when its timer fires. Otherwise the clock is true, since calls are signed by it.
const performanceNow = performance.now.bind(performance);
Date.now = () => dateNow() + ahead;
performance.now = () => performanceNow() + ahead;

function fire(id, timer) {
  now = Math.max(now, timer.due);
  ahead = Math.max(0, timer.set + timer.delay - dateNow());
  chain = timer.chain;
  if (timer.repeats) Object.assign(timer, { due: now + timer.delay, set: dateNow(), chain: chain + 1 });
  else timers.delete(id);
  try {
    typeof timer.run === "function" ? timer.run.apply(window, timer.args) : globalEval(String(timer.run));
  } catch (error) {
    failed(error);
  }
  ahead = 0;
}

function before(owner, name, note) {
  const real = owner?.[name];
  if (!real) return;
  owner[name] = function (...args) {
    note.apply(this, args);
    return real.apply(this, args);
  };
}

// A stream that a script made is fed by that script, and may stay open for good, as React's does.
const scripted = new WeakSet();
if (window.ReadableStream) {
  const noted = (made) => (scripted.add(made), made);
  const { getReader } = ReadableStream.prototype;
  ReadableStream.prototype.getReader = function (...args) {
    const reader = getReader.apply(this, args);
    return scripted.has(this) ? noted(reader) : reader;
  };
  window.ReadableStream = new Proxy(ReadableStream, { construct: (...made) => noted(Reflect.construct(...made)) });
}

// Work that the page waits for, and that no timer or request shows.
function awaited(owner, names) {
  for (const name of names) {
    const real = owner?.[name];
    if (!real) continue;
    owner[name] = function (...args) {
      const result = real.apply(this, args);
      const counts = !scripted.has(this);
      const done = () => ((pending -= counts), activity++);
      pending += counts;
      Promise.resolve(result).then(done, done);
      return result;
    };
  }
}
awaited(window, ["fetch"]);
awaited(Response.prototype, ["json", "text", "arrayBuffer", "blob"]);
awaited(window.ReadableStreamDefaultReader?.prototype, ["read"]);
awaited(window.SubtleCrypto?.prototype, ["digest", "sign", "importKey", "encrypt", "decrypt", "deriveKey"]);
awaited(WebAssembly, ["compile", "instantiate"]);
before(XMLHttpRequest.prototype, "send", function () {
  pending++;
  this.addEventListener("loadend", () => (pending--, activity++), { once: true });
});
// Work whose end cannot be seen from here.
let unseen = false;
const beginUnseen = () => (unseen = true);
before(window.Worker?.prototype, "postMessage", beginUnseen);
before(window.IDBFactory?.prototype, "open", beginUnseen);
if (window.Worker) window.Worker = new Proxy(Worker, { construct: (real, args) => (beginUnseen(), new real(...args)) });

const ticker = new MessageChannel();
const postTick = ticker.port2.postMessage.bind(ticker.port2);
const tick = () => new Promise((done) => ((ticker.port1.onmessage = done), postTick(0)));
// React slices its work with messages.
before(MessagePort.prototype, "postMessage", () => activity++);
before(window.Scheduler?.prototype, "postTask", () => activity++);

async function rest() {
  for (let quiet = 0, turns = 0; quiet < 2 && turns < 500; turns++) {
    const seen = activity;
    await tick();
    quiet = seen === activity ? quiet + 1 : 0;
  }
}

// "waiting" is for a reply. Before each leap in time it gives "going", so that requests are answered first.
async function advance(milliseconds, impatient) {
  if (milliseconds) {
    horizon = now + milliseconds;
    chain = 0;
    for (const timer of timers.values()) timer.chain = 1;
  }
  for (let fired = 0; ; fired++) {
    await rest();
    if (impatient) pending = Math.min(pending, 0);
    if (pending > 0) return "waiting";
    let first;
    for (const entry of timers) {
      const { due, chain } = entry[1];
      if (due <= horizon && chain <= LONGEST_CHAIN && !(first && first[1].due <= due)) first = entry;
    }
    if (!first) return unseen ? ((unseen = false), "unseen") : "done";
    if (fired && (first[1].due > now + 20 || fired > 500)) return "going";
    fire(...first);
  }
}
