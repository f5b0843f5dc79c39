import { h, onMounted, reactive, ref } from "vue";

const config = fetch("/config.json").then((reply) => reply.json());

async function api(path, body) {
  const reply = await fetch(path, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: {
      Authorization: `Bearer ${(await config).auth.guestToken}`,
      "Content-Type": "application/json",
      "X-Client": "web",
      "X-Theme": "dark",
      "X-Request-Id": crypto.randomUUID(),
    },
  });
  return reply.json();
}

const graphql = async (query, variables) => (await api("/graphql", { query, variables })).data;

const ALBUM = `query Album($slug: String!) {
  album(slug: $slug) { id slug title artists { id } similar { slug title } }
}`;
const REVIEWS = `query AlbumReviews($id: Int!, $after: String) {
  reviews(album: $id, after: $after) { nodes { text } pageInfo { hasNextPage endCursor } }
}`;

export default {
  setup() {
    const state = reactive({ album: null, artists: [], reviews: [], price: null });
    const end = ref();
    onMounted(async () => {
      api("/api/menu");
      const { album } = await graphql(ALBUM, { slug: location.pathname.split("/").pop() });
      state.album = album;
      graphql("mutation Seen($id: Int!) { seen(id: $id) }", { id: album.id });
      api("/api/events", { name: "view", album: album.id });
      api(`/api/price?album=${album.id}&t=${Date.now()}`).then((price) => (state.price = price.cents));
      album.artists.forEach(({ id }) => api(`/api/artists/${id}`).then((one) => state.artists.push(one.name)));
      let after, more = true;
      new IntersectionObserver(async ([entry]) => {
        if (!entry.isIntersecting || !more) return;
        const { reviews } = await graphql(REVIEWS, { id: album.id, after });
        state.reviews.push(...reviews.nodes);
        ({ endCursor: after, hasNextPage: more } = reviews.pageInfo);
      }).observe(end.value);
    });
    const go = (slug) => () => location.assign(`/albums/${slug}`);
    return () =>
      h("main", [
        h("h1", { style: "height: 1500px" }, `${state.album?.title} ${state.artists} ${state.price}`),
        state.album?.similar.map((other) => h("button", { onClick: go(other.slug) }, other.title)),
        state.reviews.map((review) => h("p", { style: "height: 500px" }, review.text)),
        h("footer", { ref: end }, "The end"),
      ]);
  },
};
