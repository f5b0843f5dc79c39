<script setup>
import { ref } from "vue";
import { graphql } from "./api";

const categories = ref([]);
graphql("query Menu { categories { name } }").then((data) => (categories.value = data.categories));
</script>

<template>
  <nav>
    <RouterLink to="/">Northwind Supply</RouterLink>
    <RouterLink v-for="{ name } in categories" :key="name" :to="`/c/${name}`">{{ name }}</RouterLink>
  </nav>
  <main><RouterView :key="$route.path" /></main>
</template>

<style>
nav a { margin-right: 1em; }
.mobile-only { display: none; }
.tab { display: inline-block; padding: 0.5em; cursor: pointer; }
.tab.active { font-weight: bold; }
</style>
