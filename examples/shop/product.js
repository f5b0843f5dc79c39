(function () {
  "use strict";

  var api = pageConfig.api;
  var sku = pageConfig.product.skuid;

  function byId(id) {
    return document.getElementById(id);
  }

  function getJSON(url) {
    return fetch(url).then(function (response) {
      return response.json();
    });
  }

  function jsonp(url, done) {
    var name = "jsonp" + Math.floor(Math.random() * 1e9);
    var script = document.createElement("script");
    window[name] = done;
    script.src = url + "&callback=" + name;
    document.head.appendChild(script);
  }

  function addLink(list, href, text) {
    var link = document.createElement("a");
    link.href = href;
    link.textContent = text;
    list.appendChild(document.createElement("li")).appendChild(link);
  }

  function loadPrice() {
    jsonp(api + "/price?ids=J_" + sku, function (prices) {
      byId("price").textContent = "$" + prices[0].p;
    });
  }

  function loadStock() {
    getJSON(`${api}/stock?sku=${encodeURIComponent(sku)}`).then(function (reply) {
      byId("stock").textContent = reply.stock.state;
      getJSON(api + "/seller/" + reply.stock.sellerId).then(function (seller) {
        byId("seller").textContent = "Sold by " + seller.name;
      });
    });
  }

  function loadDescription() {
    var box = byId("description");
    fetch(box.dataset.url)
      .then((response) => response.text())
      .then((html) => (box.innerHTML = html));
  }

  function loadReviews(url) {
    getJSON(url).then(function (reply) {
      reply.comments.forEach(function (review) {
        var line = byId("reviews").appendChild(document.createElement("p"));
        line.textContent = review.author + ": " + review.content;
      });
      if (reply.page < reply.maxPage) {
        loadReviews(api + "/reviews?productId=" + sku + "&page=" + (reply.page + 1));
      }
    });
  }

  function loadVariants() {
    getJSON(api + "/variants/" + sku).then(function (reply) {
      reply.items.forEach((item) => addLink(byId("variants"), item.url, item.colour));
    });
  }

  function loadRelated() {
    var request = new XMLHttpRequest();
    request.open("GET", api + "/related?sku=" + sku);
    request.onload = function () {
      JSON.parse(request.responseText).data.forEach(function (row) {
        addLink(byId("related"), "/item/" + row.sku + ".html", row.title);
      });
    };
    request.send();
  }

  byId("buy-now").addEventListener("click", function () {
    // The URL holds no action word: only the click tells that this is no read.
    getJSON(api + "/express?sku=" + sku).then(() => (location.href = "/cart"));
  });
  byId("wish").addEventListener("click", function () {
    fetch(this.dataset.url);
  });

  // fetch("/api/legacy-price?sku=" + sku);
  loadPrice();
  loadStock();
  loadDescription();
  loadReviews(byId("reviews").dataset.url);
  loadVariants();
  loadRelated();
})();
