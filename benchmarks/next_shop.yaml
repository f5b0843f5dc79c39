# What a person who has read the shop's scripts would write.
name: next-shop
vars: {stock_action: null}
pages:
  product:
    match: /products/
    fields:
      name: {css: "h1::text"}
      sku: {regex: 'sku\\":\\"(\w+)'}
    interfaces:
      price: {url: "/api/price?sku=${page.sku}&currency=USD"}
      stock:
        url: ""
        headers: {Next-Action: "${vars.stock_action}"}
        body: '["${page.sku}"]'
        fields: {available: {regex: '"available":(\d+)', type: integer}}
      reviews:
        url: /api/products/${page.sku}/reviews
        rows: {json: reviews}
        paging: {param: page, pages: {json: totalPages}}
      warranty: {url: "/api/products/${page.sku}/warranty", when: {css: aside.warranty}}
      recall: {url: "/api/products/${page.sku}/recall", when: {css: aside.recall}}
  listing:
    links: {url: {css: "main a::attr(href)", all: true}}
