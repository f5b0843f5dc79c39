import { createApp, defineAsyncComponent } from "vue";

createApp(defineAsyncComponent(() => import("./album.js"))).mount("#app");
