// Brings all of the page into view, a screen at a time, and says whether anything moved.
async () => {
  const panes = [...document.querySelectorAll("body, body *")].filter(
    (pane) => pane.scrollHeight > pane.clientHeight + 40 && /auto|scroll/.test(getComputedStyle(pane).overflowY),
  );
  let moved = false;
  for (const pane of [document.scrollingElement, ...panes.slice(0, 8)]) {
    for (let step = 0; pane && step < 30; step++) {
      const top = pane.scrollTop;
      pane.scrollBy({ top: Math.min(pane.clientHeight, innerHeight) * 0.9, behavior: "instant" });
      if (pane.scrollTop === top) break;
      moved = true;
      // Observers and scroll handlers run once a frame.
      await new Promise((done) => setTimeout(done, 40));
    }
  }
  return moved;
}
