<svelte:head><title>Le Comptoir</title></svelte:head>
<h1>Le Comptoir</h1>
<p>Choisissez un rayon.</p>
