// The two dialogs: a new crawl, and credentials for one that is to go on.

import { post } from "./api.js";
import { byId, tell } from "./dom.js";

const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

function headersOf(text) {
  const pairs = lines(text).map((line) => /^([^:]+):(.*)$/.exec(line));
  if (pairs.includes(null)) throw new Error('Write each header as "Name: value".');
  return Object.fromEntries(pairs.map(([, name, value]) => [name.trim(), value.trim()]));
}

// As on the command line: http for an address or localhost, else https.
function withScheme(seed) {
  if (seed.includes("://")) return seed;
  return `${/^(localhost|[\d.]+|\[.*\])([:/?#]|$)/i.test(seed) ? "http" : "https"}://${seed}`;
}

function ask(dialog, submit) {
  const form = dialog.querySelector("form");
  const [notice, button] = [form.querySelector(".notice"), form.querySelector(".primary")];
  form.querySelector("[data-close]").onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (button.ariaDisabled) return;
    button.ariaDisabled = true;
    try {
      await submit(Object.fromEntries(new FormData(form)));
      form.reset();
      dialog.close();
    } catch (error) {
      tell(notice, error.message);
    } finally {
      button.ariaDisabled = null;
    }
  };
  tell(notice, "");
  dialog.showModal();
}

export function askForCrawl() {
  ask(byId("start"), async (given) => {
    const options = { follow: given.follow.trim() || null };
    for (const name of ["depth", "maxPages", "concurrency", "rate"]) options[name] = given[name] ? Number(given[name]) : null;
    const crawl = await post("api/crawls", {
      seeds: lines(given.seeds).map(withScheme),
      name: given.name.trim() || null,
      recipe: given.recipe.trim() ? given.recipe : null,
      headers: headersOf(given.headers),
      options,
    });
    location.hash = crawl.crawlId;
  });
}

export function askForHeaders(names, goOn) {
  const dialog = byId("credentials");
  dialog.querySelector("textarea").value = names.map((name) => `${name}: `).join("\n");
  ask(dialog, (given) => goOn({ headers: headersOf(given.headers) }));
}
