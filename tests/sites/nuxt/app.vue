<script setup>
const api = useApi();
const consent = useCookie("einwilligung");

function decide(choice) {
  consent.value = choice;
  api("/einwilligung", { method: "POST", body: { choice } });
}
</script>

<template>
  <nav><NuxtLink to="/">Hausrat</NuxtLink> <NuxtLink to="/impressum">Impressum</NuxtLink></nav>
  <main><NuxtPage /></main>
  <div v-if="!consent" class="banner">
    Wir verwenden Cookies.
    <button @click="decide('alle')">Alle akzeptieren</button>
    <button @click="decide('notwendige')">Weiter ohne Einwilligung</button>
  </div>
</template>

<style>
.banner { position: fixed; right: 0; bottom: 0; padding: 1em; background: #eee; }
.galerie { height: 1400px; }
</style>
