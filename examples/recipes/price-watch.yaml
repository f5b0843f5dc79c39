# Prices of known products, 20 to a request and no page fetched: python -m examples.sites.prices
name: price-watch
vars: {site: "http://127.0.0.1:8002"}
seeds: ["${vars.site}/item/{1-100}.html"]
pages:
  product:
    match: /item/
    fetch: false
    key: ${page.sku}
    fields:
      sku: {url: '/item/(\d+)'}
    interfaces:
      price:
        url: /prices
        params: {ids: "J_${page.sku}"}
        batch: {param: ids, size: 20, key: {json: id}}
        fields:
          amount: {json: p, type: number}
