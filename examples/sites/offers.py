"""An app shell whose data comes from GraphQL, by cursor, behind a login. It is sometimes busy."""

import base64
import secrets

from aiohttp import web

from examples.sites.serving import serve

USER, PASSWORD = "demo", "open-sesame"
PER_PAGE = 3

routes = web.RouteTableDef()
tokens: set[str] = set()
turned_away: set[int] = set()


def offers(product: int) -> list[dict[str, object]]:
    return [{"shop": f"Shop {n}", "price": product * 10 + n} for n in range(product % 8)]


@routes.get("/")
async def shell(request: web.Request) -> web.Response:
    return web.Response(text='<!doctype html><div id="app"></div>', content_type="text/html")


@routes.get("/config.json")
async def config(request: web.Request) -> web.Response:
    return web.json_response({"API_URL": f"{request.url.origin()}/v2"})


@routes.post("/v2/login")
async def login(request: web.Request) -> web.Response:
    if await request.json() != {"user": USER, "password": PASSWORD}:
        raise web.HTTPUnauthorized
    tokens.add(token := secrets.token_hex(16))
    return web.json_response({"token": token})


@routes.post("/v2/graphql")
async def graphql(request: web.Request) -> web.Response:
    if request.headers.get("Authorization", "").removeprefix("Bearer ") not in tokens:
        raise web.HTTPUnauthorized
    variables = (await request.json())["variables"]
    product, after = variables["id"], variables.get("after")
    if not isinstance(product, int):
        return web.json_response({"errors": [{"code": "BAD_TYPE", "message": "$id must be an Int"}]})
    if product % 7 == 0 and product not in turned_away:
        turned_away.add(product)
        return web.json_response({"errors": [{"code": "BUSY"}]})
    start = int(base64.b64decode(after)) if after else 0
    end, rows = start + PER_PAGE, offers(product)
    cursor = base64.b64encode(b"%d" % end).decode() if end < len(rows) else None
    return web.json_response({"data": {"offers": {"nodes": rows[start:end], "next": cursor}}})


if __name__ == "__main__":
    serve(routes, 8003)
