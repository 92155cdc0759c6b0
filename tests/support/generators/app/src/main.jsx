import { lazy, Suspense } from "react";
import { createRoot } from "react-dom/client";
import { BrowserRouter, Link, Route, Routes } from "react-router";
import Page from "./Page.jsx";
import "./main.css";

const Prices = lazy(() => import("./Prices.jsx"));
const About = lazy(() => import("./About.jsx"));

const home = (
  <Page title="Bakery shop">
    <p>Fresh bread every morning.</p>
    <img src="/loaf.svg" alt="A loaf" />
  </Page>
);

createRoot(document.getElementById("root")).render(
  <BrowserRouter>
    <nav>
      <Link to="/">Home</Link> <Link to="/prices">Prices</Link> <Link to="/about">About</Link>
    </nav>
    <Suspense fallback={<p>Loading</p>}>
      <Routes>
        <Route path="/" element={home} />
        <Route path="/prices" element={<Prices />} />
        <Route path="/about" element={<About />} />
        <Route path="*" element={<Page title="No such page" />} />
      </Routes>
    </Suspense>
  </BrowserRouter>,
);
