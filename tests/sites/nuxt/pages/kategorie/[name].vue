<script setup>
const key = useRoute().params.name;
const { data } = await useFetch("/api/laden/listing", { query: { key } });
if (!data.value) throw createError({ statusCode: 404 });
const items = ref([...data.value.items]);
const busy = ref(false);

async function more() {
  busy.value = true;
  const reply = await $fetch("/api/laden/listing", { query: { key, offset: items.value.length } });
  items.value.push(...reply.items);
  busy.value = false;
}
</script>

<template>
  <div>
    <h1>{{ key }}</h1>
    <p v-for="item in items" :key="item.id"><NuxtLink :to="`/produkt/${item.slug}`">{{ item.name }}</NuxtLink></p>
    <button v-if="items.length < data.total" :disabled="busy" @click="more">Mehr laden</button>
  </div>
</template>
