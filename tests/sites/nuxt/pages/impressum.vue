<template>
  <div><h1>Impressum</h1><p>Diesen Laden gibt es nicht.</p></div>
</template>
