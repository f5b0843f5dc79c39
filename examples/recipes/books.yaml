# Paged lists that lead to detail pages, in GBK: python -m examples.sites.books
name: books
vars: {site: "http://127.0.0.1:8001"}
seeds: ["${vars.site}/{novels|poems}/"]
pages:
  book:
    match: /book/
    key: ${page.isbn}
    fields:
      title: {css: "h1::text"}
      isbn: {xpath: "//dt[.='书号']/following-sibling::dd[1]/text()"}
      published: {xpath: "//dt[.='出版']/following-sibling::dd[1]/text()", type: date}
    interfaces:
      notes:
        url: /api/notes/${page.isbn}
        rows: {json: result.notes}
  shelf:
    match: /(novels|poems)/
    rate: 20
    paging: {next: {css: "a.next::attr(href)"}}
    rows: {css: li.book}
    fields:
      url: {css: "a::attr(href)", type: url}
      price: {css: ".price::text", type: number}
      shelf: {xpath: "//h1/text()"}
    links:
      url: ${row.url}
      context: {shelf: "${row.shelf}", price: "${row.price}"}   # the list's values reach the book's set
