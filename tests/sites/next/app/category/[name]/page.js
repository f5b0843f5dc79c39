import Link from "next/link";
import { read } from "../../data";

export default async function Category({ params, searchParams }) {
  const { name } = await params;
  const page = Number((await searchParams).page ?? 1);
  const { size } = await read("/site/all");
  const { items, total } = await read(`/listing/${name}?offset=${(page - 1) * size}`);
  const pages = Array.from({ length: Math.ceil(total / size) }, (_, index) => index + 1);
  return (
    <>
      <h1>{name}</h1>
      <ul>{items.map((item) => <li key={item.id}><Link href={`/products/${item.slug}`}>{item.name}</Link></li>)}</ul>
      <nav aria-label="Pagination">
        {pages.map((n) => n === page
          ? <span key={n} aria-current="page"> {n} </span>
          : <Link key={n} href={`/category/${name}${n > 1 ? `?page=${n}` : ""}`}> {n} </Link>)}
      </nav>
    </>
  );
}
