// Notes when the page's short timers are due, since one of them may make a call.
{
  const setTimer = window.setTimeout;
  const clearTimer = window.clearTimeout;
  const due = new Map();
  window.setTimeout = function (run, delay, ...rest) {
    const id = setTimer.call(window, run, delay, ...rest);
    if (delay > 100 && delay <= 3000) due.set(id, performance.now() + Number(delay));
    return id;
  };
  window.clearTimeout = function (id) {
    due.delete(id);
    return clearTimer.call(window, id);
  };
  window.pagesetTimers = () => Math.max(0, ...[...due.values()].slice(-500).map((at) => at - performance.now()));
}
