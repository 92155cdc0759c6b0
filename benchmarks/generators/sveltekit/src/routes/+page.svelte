<svelte:head><title>Bakery shop</title></svelte:head>
<h1>Bakery shop</h1>
<p>Fresh bread every morning.</p>
<img src="/loaf.svg" alt="A loaf" />
