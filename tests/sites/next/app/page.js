import Link from "next/link";
import { read } from "./data";

export default async function Home() {
  const { categories } = await read("/site/all");
  return (
    <>
      <h1>Harbour Goods</h1>
      <ul>{categories.map((name) => <li key={name}><Link href={`/category/${name}`}>{name}</Link></li>)}</ul>
    </>
  );
}
