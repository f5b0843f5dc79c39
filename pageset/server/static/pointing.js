// Makes a column of a value that the user selects in a set's text or data. The page is only ever shown as text.

import { go, here } from "./address.js";
import { crawlPath, get, post, setPath } from "./api.js";
import { byId, element, show, tell } from "./dom.js";
import { Part } from "./part.js";
import { sentence, told } from "./words.js";

const TAKE_EXAMPLES = ["products", "items"];
const form = byId("pointing");
const { text, column, remove } = form.elements;
let [crawl, set, filledFor, refresh] = [null, null, null, null];

const pageText = new Part(
  (id) => get(`${setPath(id)}/text`),
  (found, error) => show(byId("set-text"), found?.text ?? (error ? sentence(error.message) : "Reading…")),
);

function offer() {
  const isKnown = crawl.examples.includes(column.value.trim()) || column.value.trim() === here().column;
  show(form.querySelector(".primary"), isKnown ? "Correct the column" : "Add the column");
  remove.hidden = !crawl.examples.includes(column.value.trim());
}

export function updatePointing(chosen, chosenSet, version) {
  [crawl, set] = [chosen, chosenSet];
  const isOffered = ["complete", "partial"].includes(set?.status);
  byId("point").hidden = !isOffered;
  pageText.update(isOffered && set.jobId, version);
  if (!isOffered) return show(byId("set-text"));
  if (filledFor !== (filledFor = `${set.jobId} ${here().column}`)) {
    form.reset();
    column.value = here().column ?? "";
    tell(byId("point-note"), "");
  }
  show(byId("example-names"), crawl.examples.map((value) => element("option", { value })));
  offer();
}

async function teach(value) {
  const table = [here().table, crawl.table].find((name) => TAKE_EXAMPLES.includes(name)) ?? (here().table || crawl.table ? "items" : "products");
  const example = { url: set.url, name: column.value.trim(), text: value, table };
  tell(byId("point-note"), "Looking for it on other pages…");
  try {
    const { warnings } = await post(`${crawlPath(crawl.crawlId)}/examples`, example);
    tell(byId("point-note"), warnings.map(sentence).join("\n"));
    text.value = "";
    go({ view: "data", table, sort: "" });
    await refresh();
  } catch (error) {
    tell(byId("point-note"), told(error));
  }
}

// `readAgain` reads the crawl again.
export const takeExamples = (readAgain) => (refresh = readAgain);

document.addEventListener("selectionchange", () => {
  const selection = getSelection();
  const isInSet = selection.anchorNode?.parentElement?.closest("#set-text, #set-data pre");
  // A value that is selected in the data may have its quotes with it.
  if (isInSet && !selection.isCollapsed && document.activeElement !== text) text.value = String(selection).trim().replace(/^"(.*?)",?$/s, "$1").replace(/\s+/g, " ");
});
form.onsubmit = (event) => (event.preventDefault(), teach(text.value));
remove.onclick = () => teach("");
column.oninput = offer;
