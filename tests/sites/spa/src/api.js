import { sha256 } from "js-sha256";

export async function graphql(query, variables = {}) {
  const reply = await fetch("/graphql", {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ operationName: query.match(/^\w+ (\w+)/)[1], query, variables }),
  });
  return (await reply.json()).data;
}

export async function signedPrice(sku) {
  const { endpoint, parameter, field } = window.__CONFIG__;
  const ts = Date.now();
  const sign = sha256.hmac("northwind-web", `${sku}:${ts}`);
  const reply = await fetch(`/api/${endpoint}?${new URLSearchParams({ [parameter]: sku, ts, sign })}`);
  return (await reply.json())[field];
}
