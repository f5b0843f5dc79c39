<script setup>
const { data } = await useFetch("/api/laden/page", { query: { key: useRoute().params.slug } });
if (!data.value) throw createError({ statusCode: 404 });
const { product, related, names } = data.value;
useSeoMeta({ title: product.name, description: product.description });

const api = useApi();
const offer = ref();
const notes = ref([]);
const write = (path) => api(path, { method: "POST", body: { sku: product.sku } });

onMounted(async () => {
  offer.value = await api(`/${names.endpoint}`, { query: { [names.parameter]: product.sku } });
  for (const note of offer.value.hinweise) notes.value.push(await api(`/artikel/${product.id}/${note}`));
});
</script>

<template>
  <article>
    <NuxtLink :to="`/kategorie/${product.category}`">{{ product.category }}</NuxtLink>
    <h1>{{ product.name }}</h1>
    <p>{{ product.description }}</p>
    <p v-if="offer">{{ String(offer[names.field]).replace(".", ",") }} €, noch {{ offer.bestand }} Stück</p>
    <aside v-for="note in notes" :key="note.text">{{ note.text }}</aside>
    <button @click="write('/warenkorb')">In den Warenkorb</button>
    <button @click="write('/merkzettel')">Merken</button>
    <div class="galerie" />
    <ProductReviews :sku="product.sku" />
    <p v-for="item in related" :key="item.id"><NuxtLink :to="`/produkt/${item.slug}`">{{ item.name }}</NuxtLink></p>
  </article>
</template>
