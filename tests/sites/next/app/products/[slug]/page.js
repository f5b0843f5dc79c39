import Link from "next/link";
import { read } from "../../data";
import { BuyBox, Note, Tabs } from "./parts";

export async function generateMetadata({ params }) {
  const { product } = await read(`/page/${(await params).slug}`);
  return { title: product.name, description: product.description };
}

export default async function Product({ params }) {
  const { product, related, names } = await read(`/page/${(await params).slug}`);
  return (
    <article>
      <h1>{product.name}</h1>
      {product.hasRecall && <Note sku={product.sku} kind="recall" />}
      <BuyBox sku={product.sku} api={names} />
      {product.hasWarranty && <Note sku={product.sku} kind="warranty" />}
      <Tabs sku={product.sku} description={product.description} />
      <h2>You may also like</h2>
      {related.map((item) => <p key={item.id}><Link prefetch href={`/products/${item.slug}`}>{item.name}</Link></p>)}
    </article>
  );
}
