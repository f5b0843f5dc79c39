<script setup>
const props = defineProps(["sku"]);
const baseURL = "http://api.bazaarvoice.com/data";
const common = { apiversion: "5.4", passkey: useRuntimeConfig().public.reviewsKey };
const box = ref();
const reviews = ref([]);
const total = ref(0);

async function load() {
  total.value = 0;
  const query = { ...common, Filter: `ProductId:${props.sku}`, Limit: 4, Offset: reviews.value.length };
  const reply = await $fetch("/reviews.json", { baseURL, query });
  reviews.value.push(...reply.Results);
  total.value = reply.TotalResults;
}

const vote = (ContentId) =>
  $fetch("/submitfeedback.json", { baseURL, method: "POST", query: { ...common, ContentId, Vote: "Positive" } });

onMounted(() => {
  const observer = new IntersectionObserver(([entry]) => {
    if (!entry.isIntersecting) return;
    observer.disconnect();
    load();
  });
  observer.observe(box.value);
});
</script>

<template>
  <section ref="box">
    <h2>Bewertungen</h2>
    <blockquote v-for="review in reviews" :key="review.Id">
      {{ review.ReviewText }} <cite>{{ review.UserNickname }}</cite> {{ review.Rating }}/5
      <button @click="vote(review.Id)">Hilfreich</button>
    </blockquote>
    <button v-if="reviews.length < total" @click="load">Weitere Bewertungen anzeigen</button>
  </section>
</template>
