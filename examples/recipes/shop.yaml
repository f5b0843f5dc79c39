# The demo shop: python -m examples.shop
name: shop
seeds: ["http://127.0.0.1:8000/item/1.html"]
depth: 2
pages:
  product:
    match: /item/\d+\.html
    key: ${page.sku}
    fields:
      title: {css: "h1::text"}
      sku: {js: pageConfig.product.skuid, required: true}
    interfaces:
      price:
        url: /api/price?ids=J_${page.sku}
        fields:
          amount: {json: "[0].p", type: number}
      stock:
        url: /api/stock?sku=${page.sku}
        fields:
          state: {json: stock.state}
          quantity: {json: stock.quantity}
          seller: {json: stock.sellerId}
      seller:
        url: /api/seller/${stock.seller}
        fields: {name: {json: name}, rating: {json: rating}}
      description:
        url: /fragments/description/${page.sku}
        fields:
          text: {css: ".description p::text"}
      reviews:
        url: /api/reviews?productId=${page.sku}
        paging: {param: page, pages: {json: maxPage}}
        rows: {json: comments}
        fields: {author: {json: author}, score: {json: score}, text: {json: content}}
      variants:
        url: /api/variants/${page.sku}
        rows: {json: items}
        links: ${row.url}
      related:
        url: /api/related?sku=${page.sku}
        rows: {json: data}
        links: /item/${row.sku}.html
