import Link from "next/link";
import { Analytics, Newsletter } from "./widgets";

export const dynamic = "force-dynamic";
export const metadata = { title: "Harbour Goods" };

export default function Layout({ children }) {
  return (
    <html lang="en">
      <body>
        <nav><Link href="/">Harbour Goods</Link> <Link href="/about">About</Link></nav>
        <main>{children}</main>
        <footer><Newsletter /></footer>
        <Analytics />
      </body>
    </html>
  );
}
