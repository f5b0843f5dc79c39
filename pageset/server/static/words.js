// Numbers, times, URLs and the server's messages, as a person reads them.

export const number = (value) => value.toLocaleString("en");
export const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const moment = (time) => new Date(time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
export const withoutScheme = (url) => url.replace(/^https?:\/\//, "");
export const sum = (counts) => Object.values(counts).reduce((all, count) => all + count, 0);

// Only all is 100%, and only none is 0%.
export const share = (part, all) => `${Math.max(Math.floor((1000 * part) / all), Math.sign(part)) / 10}%`;

export function duration(seconds) {
  if (seconds === null) return "–";
  return seconds < 1 ? `${(seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0)} ms` : `${seconds.toFixed(1)} s`;
}

// Letters beyond ASCII are decoded. What is invisible, or could turn the text round, stays encoded.
export const readable = (url) =>
  url.replace(/(%[89a-f][0-9a-f])+/gi, (escaped) => {
    const text = new TextDecoder().decode(Uint8Array.from(escaped.slice(1).split("%"), (hex) => Number(`0x${hex}`)));
    return /[\p{C}\p{Z}\ufffd]/u.test(text) ? escaped : text;
  });

const CONTROLS = [
  [/`pageset retry`/g, "“Retry”"],
  [/`pageset resume`/g, "“Resume”"],
  [/`pageset show \S+`/g, "the example"],
  [/`pageset tree [^`]*`/g, "“Page sets”"],
  [/`pageset stop`/g, "cancel"],
];
// A flag, or a field of the API at the start of a finding.
const SETTING = /(?<=^|[\s(])--([a-z][a-z-]*)|(?<=^|; )(?:options\.)?([a-zA-Z]+)(?:\.\S+)?(?=: )/g;

function fieldOf(flag, key) {
  const name = key ?? flag.replace(/-(.)/g, (_, letter) => letter.toUpperCase());
  const { elements } = document.querySelector("#start form");
  return elements.namedItem(name) ?? elements.namedItem(`${name}s`);
}

export const labelOf = (field) => field.labels[0].querySelector("span").textContent;
export const fieldsIn = (message) => [...message.matchAll(SETTING)].map(([, ...names]) => fieldOf(...names)).filter(Boolean);

// The server speaks of flags and commands. Here they are the form's labels and the page's controls.
export function inOwnWords(message) {
  const labelled = message.replace(SETTING, (found, flag, key) => {
    const field = fieldOf(flag, key);
    return field ? `“${labelOf(field)}”` : found;
  });
  return CONTROLS.reduce((text, [command, control]) => text.replace(command, control), labelled);
}

export const sentence = (message) => inOwnWords(message).replace(/^(?=[a-z]+ )./, (first) => first.toUpperCase());
