import { notFound } from "next/navigation";

export async function read(path) {
  const reply = await fetch(process.env.BACK_OFFICE + path, { cache: "no-store" });
  if (!reply.ok) notFound();
  return reply.json();
}
