(async function () {
  "use strict";

  const sku = Number(location.pathname.split("/").pop());
  const reply = await fetch("/api/getDeal", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ sku }),
  });
  const deal = await reply.json();
  const app = document.getElementById("app");
  app.appendChild(document.createElement("h1")).textContent = deal.name;
  app.appendChild(document.createElement("p")).textContent = `$${deal.price}, was $${deal.listPrice}`;
})();
