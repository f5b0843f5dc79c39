<template>
  <h1>Northwind Supply</h1>
  <p>Pick a department above.</p>
</template>
