import { error } from "@sveltejs/kit";

export async function read(path) {
  const reply = await fetch(process.env.BACK_OFFICE + path);
  if (!reply.ok) error(404);
  return reply.json();
}
