"use client";

import { useEffect, useState } from "react";

export default function Prices() {
  const [prices, setPrices] = useState([]);
  useEffect(() => {
    fetch("/data/prices.json")
      .then((response) => response.json())
      .then(setPrices);
  }, []);
  return <ul>{prices.map(({ name, price }) => <li key={name}>{`${name}: ${price}`}</li>)}</ul>;
}
