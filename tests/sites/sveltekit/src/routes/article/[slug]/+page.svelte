<script>
  import { preloadData } from "$app/navigation";
  import { api } from "$lib/browser.js";
  import { onMount } from "svelte";

  let { data } = $props();
  const { product, related, names } = $derived(data);
  let price = $state();
  let stock = $state();
  let notes = $state([]);
  let reviews = $state([]);
  let cursor = $state();
  let opened = false;

  onMount(() => {
    api(`${names.build}/${names.endpoint}?${names.parameter}=${product.id}`).then((reply) => (price = reply[names.field]));
    const note = async (kind) => notes.push(await api(`articles/${product.id}/${kind}`));
    if (product.hasWarranty) note("garantie");
    if (product.hasRecall) note("rappel");
    if (related.length) preloadData(`/article/${related[0].slug}`);
    const poll = async () => {
      stock = (await (await fetch(`http://stock.entrepot.test/niveaux/${product.sku}`)).json()).quantite;
    };
    poll();
    const timer = setInterval(poll, 3000);
    return () => clearInterval(timer);
  });

  async function loadReviews() {
    const query = cursor ? `?cursor=${cursor}` : "";
    opened = true;
    cursor = null;
    const reply = await api(`articles/${product.id}/avis${query}`);
    reviews.push(...reply.items);
    cursor = reply.cursor;
  }

  const write = (path) => api(path, { method: "POST", body: JSON.stringify({ id: product.id }) });
</script>

{#snippet icon(path)}
  <svg width="16" height="16" aria-hidden="true"><path d={path} /></svg>
{/snippet}

<svelte:head><title>{product.name}</title></svelte:head>
<h1>{product.name}</h1>
<p>{product.description}</p>
<p>{price ?? "…"} €</p>
<p>{stock ?? "…"} en stock</p>
{#each notes as note}<aside>{note.texte}</aside>{/each}
<!-- svelte-ignore a11y_consider_explicit_label -->
<button class="panier" onclick={() => write("panier")}>{@render icon("M1 4h14l-2 9H3z")}</button>
<button aria-label="Ajouter aux favoris" onclick={() => write("favoris")}>{@render icon("M8 15 1 6l7-4 7 4z")}</button>
<details ontoggle={() => opened || loadReviews()}>
  <summary>Avis des clients</summary>
  {#each reviews as review (review.id)}
    <blockquote>{review.text} <cite>{review.author}</cite> {review.rating}/5</blockquote>
  {/each}
  {#if cursor}
    <button class="suite" aria-label="Afficher plus d’avis" onclick={loadReviews}>{@render icon("M1 4h14l-7 9z")}</button>
  {/if}
</details>
{#each related as item (item.id)}<p><a href="/article/{item.slug}">{item.name}</a></p>{/each}
