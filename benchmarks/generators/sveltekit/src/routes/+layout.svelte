<script>
  let { children } = $props();
</script>

<nav><a href="/">Home</a> <a href="/guide/">Guide</a> <a href="/prices/">Prices</a></nav>
<main>{@render children()}</main>

<style>
  main { font-family: sans-serif; }
</style>
