export default defineEventHandler((event) => {
  const what = getRouterParam(event, "what");
  const { key = "all", offset = 0 } = getQuery(event);
  if (!["site", "listing", "page"].includes(what)) throw createError({ statusCode: 404 });
  return $fetch(`${process.env.BACK_OFFICE}/${what}/${encodeURIComponent(key)}`, { query: { offset } });
});
