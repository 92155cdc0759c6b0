export default function Guide() {
  return <p>Feed the sourdough starter every morning.</p>;
}
