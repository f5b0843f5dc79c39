export default defineNuxtConfig({
  compatibilityDate: "2025-07-01",
  telemetry: false,
  sourcemap: false,
  app: { head: { title: "Hausrat", htmlAttrs: { lang: "de" } } },
  // Cached routes get a _payload.json, which links to them prefetch.
  routeRules: { "/kategorie/**": { swr: 3600 } },
  runtimeConfig: { public: { apiBase: "http://api.hausrat.test/v1", reviewsKey: "caHausratPublicDisplayKey01" } },
});
