<script setup>
const { data } = await useFetch("/api/laden/site", { pick: ["categories"] });
</script>

<template>
  <div>
    <h1>Hausrat</h1>
    <p v-for="name in data.categories" :key="name"><NuxtLink :to="`/kategorie/${name}`">{{ name }}</NuxtLink></p>
  </div>
</template>
