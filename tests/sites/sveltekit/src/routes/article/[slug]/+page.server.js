import { read } from "$lib/read.server.js";

export const load = ({ params }) => read(`/page/${params.slug}`);
