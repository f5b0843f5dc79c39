"""A price service that answers for up to 20 products at once. POST /next-night changes some prices."""

from examples.sites.serving import Reply, Request, Routes, serve

MOST_IDS = 20

routes = Routes()
state = {"night": 0, "requests": 0}


def price(sku: int, night: int) -> float:
    """Every tenth product gets cheaper each night."""
    return sku + 99.5 - (night if sku % 10 == 0 else 0)


@routes("GET /prices")
def prices(request: Request) -> object:
    state["requests"] += 1
    ids = request.values["ids"].split(",")
    if len(ids) > MOST_IDS:
        return Reply(b"%d ids at most" % MOST_IDS, status=400)
    return [{"id": name, "p": f"${price(int(name[2:]), state['night']):,.2f}"} for name in sorted(ids)]


@routes("POST /next-night")
def next_night(request: Request) -> object:
    state["night"] += 1
    return state


@routes("GET /__stats")
def stats(request: Request) -> object:
    return state


if __name__ == "__main__":
    serve(routes, 8002)
