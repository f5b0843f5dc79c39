<script setup>
import { ref } from "vue";
import { graphql } from "./api";

const props = defineProps(["name"]);
const products = ref([]);
const pageInfo = ref({});
const busy = ref(false);

async function load() {
  busy.value = true;
  const data = await graphql(
    `query CategoryProducts($category: String!, $after: String) {
      products(category: $category, after: $after) {
        edges { node { id slug name } } pageInfo { hasNextPage endCursor }
      }
    }`,
    { category: props.name, after: pageInfo.value.endCursor ?? null },
  );
  products.value.push(...data.products.edges.map((edge) => edge.node));
  pageInfo.value = data.products.pageInfo;
  busy.value = false;
}
load();
</script>

<template>
  <h1>{{ name }}</h1>
  <ul>
    <li v-for="item in products" :key="item.id">
      <RouterLink :to="`/p/${item.id}/${item.slug}`">{{ item.name }}</RouterLink>
    </li>
  </ul>
  <button :disabled="busy || !pageInfo.hasNextPage" @click="load">Load more</button>
</template>
