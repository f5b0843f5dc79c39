"""A price service that answers for up to 20 products at once. POST /next-night changes some prices."""

from aiohttp import web

from examples.sites.serving import serve

MOST_IDS = 20

routes = web.RouteTableDef()
state = {"night": 0, "requests": 0}


def price(sku: int, night: int) -> float:
    """Every tenth product gets cheaper each night."""
    return sku + 99.5 - (night if sku % 10 == 0 else 0)


@routes.get("/prices")
async def prices(request: web.Request) -> web.Response:
    state["requests"] += 1
    ids = request.query["ids"].split(",")
    if len(ids) > MOST_IDS:
        raise web.HTTPBadRequest(text=f"{MOST_IDS} ids at most")
    rows = [{"id": name, "p": f"${price(int(name[2:]), state['night']):,.2f}"} for name in sorted(ids)]
    return web.json_response(rows)


@routes.post("/next-night")
async def next_night(request: web.Request) -> web.Response:
    state["night"] += 1
    return web.json_response(state)


@routes.get("/__stats")
async def stats(request: web.Request) -> web.Response:
    return web.json_response(state)


if __name__ == "__main__":
    serve(routes, 8002)
