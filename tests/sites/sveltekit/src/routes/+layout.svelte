<script>
  import { afterNavigate } from "$app/navigation";
  import { page } from "$app/state";

  let { data, children } = $props();
  afterNavigate(() => {
    new Image().src = `/collect.gif?page=${encodeURIComponent(page.url.pathname)}&t=${Date.now()}`;
  });
</script>

<nav>
  <a href="/">Le Comptoir</a>
  {#each data.categories as name}<a href="/rayon/{name}">{name}</a>{/each}
</nav>
<main>{#key page.url.pathname}{@render children()}{/key}</main>

<style>
  a { margin-right: 1em; }
</style>
