"use server";
import { read } from "./data";

export async function getStock(sku) {
  return { sku, available: (await read(`/values/${sku}`)).stock };
}

export async function addToCart(sku) {
  await read("/write/cart");
  return { sku, added: true };
}
