import { createApp } from "vue";
import { createRouter, createWebHistory } from "vue-router";
import App from "./App.vue";
import { graphql } from "./api";

const router = createRouter({
  history: createWebHistory(),
  routes: [
    { path: "/", component: () => import("./Home.vue") },
    { path: "/c/:name", component: () => import("./Category.vue"), props: true },
    { path: "/p/:id/:slug", component: () => import("./Product.vue"), props: true },
  ],
});
router.afterEach((to) => {
  graphql("mutation TrackPageView($path: String!) { trackPageView(path: $path) }", { path: to.path });
});
createApp(App).use(router).mount("#app");
