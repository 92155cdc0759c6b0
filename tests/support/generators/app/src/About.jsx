import Page from "./Page.jsx";

export default function About() {
  return (
    <Page title="About">
      <p>We have baked on this corner since the mill closed.</p>
    </Page>
  );
}
