<script>
  let { data } = $props();
</script>

<h1>Guide</h1>
<p>{data.advice}</p>
