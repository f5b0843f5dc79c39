"use client";
import { usePathname } from "next/navigation";
import { useEffect } from "react";

export function Analytics() {
  const path = usePathname();
  useEffect(() => {
    navigator.sendBeacon("/api/events", JSON.stringify({ event: "page_view", path }));
  }, [path]);
  return null;
}

export function Newsletter() {
  return (
    <form method="post" action="/api/newsletter">
      <input name="email" placeholder="Email" /> <button>Get more offers</button>
    </form>
  );
}
