export default function Home() {
  return (
    <>
      <h1>Bakery shop</h1>
      <p>Fresh bread every morning.</p>
      <img src="/loaf.svg" alt="A loaf" />
    </>
  );
}
