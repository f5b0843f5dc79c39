"use client";
import { useEffect, useState } from "react";
import { addToCart, getStock } from "../../actions";

const get = (url) => fetch(url).then((reply) => reply.json());
const post = (url, body) =>
  fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) });

export function BuyBox({ sku, api }) {
  const [price, setPrice] = useState();
  const [stock, setStock] = useState();
  useEffect(() => {
    get(`/api/${api.endpoint}?${api.parameter}=${sku}&currency=USD`).then((reply) => setPrice(reply[api.field]));
    getStock(sku).then((reply) => setStock(reply.available));
  }, [sku, api]);
  return (
    <section>
      <p className="price">{price ? `$${price}` : "…"}</p>
      <p className="stock">{stock ? `${stock} in stock` : "…"}</p>
      <button disabled={!stock} onClick={() => addToCart(sku)}>Add to cart</button>
      <button aria-label="Save for later" onClick={() => post("/api/wishlist", { sku })}>♡</button>
    </section>
  );
}

export function Note({ sku, kind }) {
  const [text, setText] = useState("");
  useEffect(() => {
    get(`/api/products/${sku}/${kind}`).then((reply) => setText(reply.text));
  }, [sku, kind]);
  return <aside className={kind}>{text}</aside>;
}

export function Tabs({ sku, description }) {
  const [open, setOpen] = useState("Description");
  return (
    <section>
      <div role="tablist">
        {["Description", "Reviews"].map((name) => (
          <button key={name} role="tab" aria-selected={open === name} onClick={() => setOpen(name)}>{name}</button>
        ))}
      </div>
      <div role="tabpanel">{open === "Reviews" ? <Reviews sku={sku} /> : <p>{description}</p>}</div>
    </section>
  );
}

function Reviews({ sku }) {
  const [pages, setPages] = useState([]);
  const [busy, setBusy] = useState(true);
  async function load(page) {
    setBusy(true);
    const reply = await get(`/api/products/${sku}/reviews?page=${page}`);
    setPages((before) => [...before, reply]);
    setBusy(false);
  }
  useEffect(() => { load(1); }, [sku]);
  return (
    <>
      {pages.flatMap((page) => page.reviews).map((review) => (
        <blockquote key={review.id}>
          {review.text} <cite>{review.author}</cite> {review.rating}/5
          <button onClick={() => post(`/api/reviews/${review.id}/helpful`, {})}>Helpful</button>
        </blockquote>
      ))}
      {pages.length < pages[0]?.totalPages &&
        <button disabled={busy} onClick={() => load(pages.length + 1)}>Show more reviews</button>}
    </>
  );
}
