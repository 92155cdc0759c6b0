<script>
  import { onMount } from "svelte";

  let prices = $state([]);
  onMount(async () => (prices = await (await fetch("/data/prices.json")).json()));
</script>

<h1>Prices</h1>
<ul>{#each prices as { name, price }}<li>{name}: {price}</li>{/each}</ul>
