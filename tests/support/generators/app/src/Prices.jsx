import { useEffect, useState } from "react";
import Page from "./Page.jsx";
import "./prices.css";

export default function Prices() {
  const [prices, setPrices] = useState();
  useEffect(() => {
    fetch("/data/prices.json")
      .then((response) => response.json())
      .then(setPrices);
  }, []);
  if (!prices) return <p>Loading</p>;
  return (
    <Page title="Prices">
      <ul className="prices">
        {prices.map(({ name, price }) => (
          <li key={name}>{`${name}: ${price}`}</li>
        ))}
      </ul>
    </Page>
  );
}
