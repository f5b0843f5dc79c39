import { read } from "$lib/read.server.js";

export async function load({ params }) {
  const { items, total } = await read(`/listing/${params.name}`);
  const cursor = items.length < total ? btoa(`after:${String(items.length).padStart(6, "0")}`) : null;
  return { name: params.name, items, cursor };
}
