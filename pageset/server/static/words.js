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

export const fieldNamed = (name) => document.querySelector("#start form").elements.namedItem(name);
export const labelOf = (field) => field.labels[0].querySelector("span").textContent;
export const sentence = (text) => text.replace(/^(?=[a-z]+ )./, (first) => first.toUpperCase()).replace(/(?<=[^.?!])$/, ".");

// The server says what can be done as data. Here it is said by the page's own controls.
const REMEDIES = {
  retry: () => "“Retry” asks again.",
  resume: () => "“Resume” goes on.",
  tree: () => "“Page sets” lists them.",
  recipe: () => "Check the recipe.",
  set: ({ option, value }) => {
    const field = fieldNamed(option);
    return field && (value ? `Run it again with “${labelOf(field)}” set to ${value}` : `“${labelOf(field)}” changes this when you run it again.`);
  },
};

export const told = ({ fact, message, remedies = [] }) =>
  [sentence(fact || message), ...new Set(remedies.map((remedy) => REMEDIES[remedy.action]?.(remedy)))].filter(Boolean).join(" ");
