<script setup>
import { ref } from "vue";
import { graphql, signedPrice } from "./api";

const props = defineProps(["id", "slug"]);
const product = ref();
const price = ref();
const notes = ref({});
const tab = ref("details");
const reviews = ref([]);
const pageInfo = ref();

graphql(
  `query Product($id: ID!) {
    product(id: $id) { id sku name description stock compareAtPrice isInWishlist hasWarranty hasRecall }
  }`,
  { id: props.id },
).then(async (data) => {
  const { sku, name, hasWarranty, hasRecall } = (product.value = data.product);
  document.title = name;
  const note = async (query) => Object.assign(notes.value, await graphql(query, { sku }));
  if (hasWarranty) note("query Warranty($sku: String!) { warranty(sku: $sku) }");
  if (hasRecall) note("query Recall($sku: String!) { recall(sku: $sku) }");
  price.value = await signedPrice(sku);
});

async function loadReviews() {
  const after = pageInfo.value?.endCursor ?? null;
  pageInfo.value = {};
  const data = await graphql(
    `query Reviews($sku: String!, $after: String) {
      reviews(sku: $sku, after: $after) {
        edges { node { id text author rating } } pageInfo { hasNextPage endCursor }
      }
    }`,
    { sku: product.value.sku, after },
  );
  reviews.value.push(...data.reviews.edges.map((edge) => edge.node));
  pageInfo.value = data.reviews.pageInfo;
}

function showReviews() {
  tab.value = "reviews";
  if (!pageInfo.value) loadReviews();
}

const addToCart = () => graphql("mutation AddToCart($id: ID!) { addToCart(id: $id) }", { id: props.id });
const vote = (id) => graphql("mutation VoteReview($id: ID!) { voteReview(id: $id) }", { id });
</script>

<template>
  <article v-if="product">
    <h1>{{ product.name }}</h1>
    <p class="price">£{{ price }}</p>
    <p>{{ product.stock }} in stock</p>
    <p v-for="text in notes" :key="text">{{ text }}</p>
    <button @click="addToCart">Add to cart</button>
    <button class="mobile-only" @click="addToCart">More</button>
    <div class="tabs">
      <div class="tab" :class="{ active: tab === 'details' }" @click="tab = 'details'">Details</div>
      <div class="tab" :class="{ active: tab === 'reviews' }" @click="showReviews">Reviews</div>
    </div>
    <p v-show="tab === 'details'">{{ product.description }}</p>
    <section v-show="tab === 'reviews'">
      <blockquote v-for="review in reviews" :key="review.id">
        {{ review.text }} <cite>{{ review.author }}</cite> {{ review.rating }}/5
        <button @click="vote(review.id)">👍</button>
      </blockquote>
      <button v-if="pageInfo?.hasNextPage" @click="loadReviews">Older reviews</button>
    </section>
  </article>
</template>
