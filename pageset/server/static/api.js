// A long integer in crawled data would be rounded as a number, so it is kept as it was written.
const exact = (_, value, context) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) && JSON.rawJSON ? JSON.rawJSON(context.source) : value;

async function request(path, query, options) {
  // Relative, for a proxy that serves the page under a path; without a password, which fetch refuses.
  const url = new URL(path, location.origin + location.pathname);
  for (const [name, value] of Object.entries(query)) if (value) url.searchParams.set(name, value);
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server does not answer.");
  });
  const isJson = response.headers.get("content-type") === "application/json";
  const body = isJson ? JSON.parse(await response.text(), exact) : null;
  if (!response.ok) {
    throw Object.assign(new Error(body?.error ?? `The server answered ${response.status}.`), { status: response.status });
  }
  return body;
}

export const get = (path, query = {}) => request(path, query, {});
export const post = (path, body = {}) => request(path, {}, { method: "POST", body: JSON.stringify(body) });

// Wraps a reader so that only its latest call counts, and so that slow ones are repeated less often.
export function paced(read) {
  let latest = 0;
  let notBefore = 0;
  return async ({ now = false } = {}) => {
    const began = performance.now();
    if (!now && began < notBefore) return false;
    const turn = ++latest;
    notBefore = Infinity;
    try {
      await read(() => turn === latest);
    } finally {
      if (turn === latest) notBefore = performance.now() + 5 * (performance.now() - began);
    }
    return true;
  };
}
