import Link from "next/link";
import "./main.css";

export const metadata = { title: "Bakery shop", icons: "/loaf.svg" };

export default function Layout({ children }) {
  return (
    <html lang="en">
      <body>
        <nav>
          <Link href="/">Home</Link> <Link href="/guide/">Guide</Link> <Link href="/prices/">Prices</Link>
        </nav>
        <main>{children}</main>
      </body>
    </html>
  );
}
