import { useEffect } from "react";

export default function Page({ title, children }) {
  useEffect(() => {
    document.title = title;
  }, [title]);
  return (
    <main>
      <h1>{title}</h1>
      {children}
    </main>
  );
}
