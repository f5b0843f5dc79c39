<script>
  import { api, whenVisible } from "$lib/browser.js";

  let { data } = $props();
  let pages = $state([]);
  let busy = false;
  const cursor = $derived((pages.at(-1) ?? data).cursor);

  async function more() {
    if (busy) return;
    busy = true;
    pages.push(await api(`rayons/${data.name}?cursor=${cursor}`));
    busy = false;
  }
</script>

<svelte:head><title>{data.name}</title></svelte:head>
<h1>{data.name}</h1>
{#each [data, ...pages].flatMap((page) => page.items) as item (item.id)}
  <p><a href="/article/{item.slug}">{item.name}</a></p>
{/each}
{#if cursor}<div use:whenVisible={more}>Chargement…</div>{/if}

<style>
  p { height: 300px; }
</style>
