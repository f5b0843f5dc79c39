# GraphQL with cursors, behind a login: python -m examples.sites.offers
name: offers
vars: {site: "http://127.0.0.1:8003"}
seeds: ["${vars.site}/#/product/{1-20}"]
setup:
  config:
    url: ${vars.site}/config.json
    fields: {api: {json: API_URL}}
  login:
    url: ${setup.config.api}/login
    json: {user: "${env.APP_USER}", password: "${env.APP_PASSWORD}"}
    fields: {token: {json: token}}
hosts:
  ${vars.site}:
    headers: {Authorization: "Bearer ${setup.login.token}"}
pages:
  product:
    match: /product/
    fetch: false
    fields:
      id: {url: 'product/(\d+)', type: integer}
    interfaces:
      offers:
        url: ${setup.config.api}/graphql
        json:
          query: "query($id: Int!, $after: String) { offers(product: $id, after: $after) { nodes { shop price } next } }"
          variables: {id: "${page.id}"}
        paging: {param: variables.after, cursor: {json: data.offers.next}}
        rows: {json: data.offers.nodes}
        retry_if: {json: "errors[?code=='BUSY']"}
        fail_if: {json: errors}
