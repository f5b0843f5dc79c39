"""An app shell whose data comes from GraphQL, by cursor, behind a login. It is sometimes busy."""

import base64
import secrets

from examples.sites.serving import Reply, Request, Routes, serve

USER, PASSWORD = "demo", "open-sesame"
PER_PAGE = 3
UNKNOWN_USER = Reply(b"Unauthorized", status=401)

routes = Routes()
tokens: set[str] = set()
turned_away: set[int] = set()


def offers(product: int) -> list[dict[str, object]]:
    return [{"shop": f"Shop {n}", "price": product * 10 + n} for n in range(product % 8)]


@routes("GET /")
def shell(request: Request) -> object:
    return Reply(b'<!doctype html><div id="app"></div>', "text/html")


@routes("GET /config.json")
def config(request: Request) -> object:
    return {"API_URL": f"http://{request.headers['Host']}/v2"}


@routes("POST /v2/login")
def login(request: Request) -> object:
    if request.json != {"user": USER, "password": PASSWORD}:
        return UNKNOWN_USER
    tokens.add(token := secrets.token_hex(16))
    return {"token": token}


@routes("POST /v2/graphql")
def graphql(request: Request) -> object:
    if request.headers.get("Authorization", "").removeprefix("Bearer ") not in tokens:
        return UNKNOWN_USER
    product, after = request.json["variables"]["id"], request.json["variables"].get("after")
    if not isinstance(product, int):
        return {"errors": [{"code": "BAD_TYPE", "message": "$id must be an Int"}]}
    if product % 7 == 0 and product not in turned_away:
        turned_away.add(product)
        return {"errors": [{"code": "BUSY"}]}
    start = int(base64.b64decode(after)) if after else 0
    end, rows = start + PER_PAGE, offers(product)
    cursor = base64.b64encode(b"%d" % end).decode() if end < len(rows) else None
    return {"data": {"offers": {"nodes": rows[start:end], "next": cursor}}}


if __name__ == "__main__":
    serve(routes, 8003)
