// All that is chosen stands in the address, as #CRAWL/SET?view=sets&status=partial, so a reload or a link keeps it.

export function here() {
  const [, crawl, set, query] = /^#?([^/?]*)\/?([^?]*)\??(.*)$/s.exec(location.hash);
  return { view: set ? "sets" : "data", ...Object.fromEntries(new URLSearchParams(query)), crawl, set };
}

export function href(changes) {
  const now = here();
  // These belong to the set that was chosen.
  const dropped = "set" in changes && { jobs: "", value: "", near: "", source: "", column: "" };
  const { crawl, set, ...rest } = { ...now, ...dropped, ...changes };
  if (rest.view === (set ? "sets" : "data")) delete rest.view;
  const query = String(new URLSearchParams(Object.entries(rest).filter(([, value]) => value)));
  return `#${crawl}${set && `/${set}`}${query && `?${query}`}`;
}

export const go = (changes) => location.assign(href(changes));
// For typing, which should not fill the history.
export const amend = (changes) => location.replace(href(changes));
export const wholeNumber = (text) => Math.max(Number.parseInt(text, 10) || 0, 0);

// Ties a field to a key of the address. Gives the function that sends what was typed at once.
export function tie(field, key, alongside = () => ({})) {
  let timer = null;
  const send = () => {
    clearTimeout(timer);
    timer = null;
    amend({ [key]: field.value, ...alongside() });
  };
  const fill = () => timer === null && (field.value = here()[key] ?? "");
  field.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(send, field.matches("select") ? 0 : 250);
  });
  addEventListener("hashchange", fill);
  fill();
  return send;
}
