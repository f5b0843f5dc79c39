import { read } from "$lib/read.server.js";

export const load = async () => ({ categories: (await read("/site/all")).categories });
