// A long integer in crawled data would be rounded as a number, so it is kept as it was written.
const exact = (_, value, context) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) && JSON.rawJSON ? JSON.rawJSON(context.source) : value;

export function urlOf(path, query = {}) {
  // Relative, for a proxy that serves the page under a path; without a password, which fetch refuses.
  const url = new URL(path, location.origin + location.pathname);
  for (const [name, value] of Object.entries(query)) if (value) url.searchParams.set(name, value);
  return url;
}

// A server that has frozen never answers, and the page would go on showing what it last said.
const PATIENCE = 10_000;

async function request(url, options) {
  let response, text;
  try {
    response = await fetch(url, options);
    text = await response.text();
  } catch {
    throw new Error("The server does not answer.");
  }
  const body = text && response.headers.get("content-type") === "application/json" ? JSON.parse(text, exact) : null;
  if (!response.ok) {
    if (response.status === 401) throw new Error("The server wants another token. Reload the page to sign in.");
    const message = body?.fact || body?.error || `The server answered ${response.status}.`;
    throw Object.assign(new Error(message), { status: response.status, fieldName: body?.field, remedies: body?.remedies });
  }
  return body || text;
}

export const get = (path, query, { patient } = {}) => request(urlOf(path, query), patient ? {} : { signal: AbortSignal.timeout(PATIENCE) });
export const post = (path, body = {}) => request(urlOf(path), { method: "POST", body: JSON.stringify(body) });
export const remove = (path) => request(urlOf(path), { method: "DELETE" });
// An id comes from the address, where anyone can type anything.
export const crawlPath = (id) => `api/crawls/${encodeURIComponent(id)}`;
export const setPath = (id) => `api/sets/${encodeURIComponent(id)}`;
