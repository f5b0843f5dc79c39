"""A shop whose calls only a browser can find, and which a test can change while it runs."""

import hashlib

from tests.support.site import Reply, link, page, script

CODE = """const box = document.querySelector("main"), get = async (url) => (await fetch(url)).json();
get(`/api/${box.dataset.release}/ENDPOINT?PARAMETER=${box.dataset.sku}` + SIGNATURE)
  .then((offer) => box.append(offer.price));
document.querySelector("button").onclick = async function () {
  for (let n = 1, more = true; more; n++) ({ more } = await get(`/api/reviews?item=${box.dataset.sku}&page=${n}`));
};
if (RARELY) get(`/api/recall/${box.dataset.sku}`);"""
SIGNED = '"&sign=" + [...box.dataset.sku].reduce((sum, c) => (sum * 31 + c.charCodeAt()) % 99999989, 7).toString(16)'


def sku_of(number):
    return hashlib.sha1(str(number).encode()).hexdigest()[:8].upper()


class Shop:
    def __init__(self, site, products, *, signed=False, recalled=()):
        self.site, self.products, self.signed, self.recalled = site, products, signed, recalled
        self.names = {"endpoint": "offer", "parameter": "sku", "release": "r5f2a9c1e7"}
        self._numbers = {sku_of(number): number for number in range(1, products + 1)}
        self.before_page = lambda number: None
        site["/"] = page(*(link(f"/item/{number}") for number in range(1, products + 1)))
        site.otherwise = self._answer

    def _answer(self, request):
        steps, query = request.path.split("/")[1:], request.query
        if steps[0] == "item":
            return self._page(int(steps[1]))
        if steps == ["api", "reviews"]:
            number, nth = self._numbers[query["item"]], int(query["page"])
            rows = [{"id": number * 10 + n, "text": f"review {n}"} for n in range(3)]
            return {"rows": rows[2 * nth - 2 : 2 * nth], "more": nth < 2}
        if steps[:2] == ["api", "recall"]:
            return {"recalled": self._numbers[steps[2]]}
        if steps != ["api", self.names["release"], self.names["endpoint"]]:
            return Reply("", 404)
        number = self._numbers.get(query.get(self.names["parameter"]))
        return {"price": number * 3} if number and (query.get("sign") or not self.signed) else Reply("", 400)

    def _page(self, number):
        self.before_page(number)
        code = CODE.replace("ENDPOINT", self.names["endpoint"]).replace("PARAMETER", self.names["parameter"])
        code = code.replace("SIGNATURE", SIGNED if self.signed else '""')
        return page(
            f'<main data-sku="{sku_of(number)}" data-release="{self.names["release"]}"></main>',
            '<aside class="recall"></aside>' * (number in self.recalled),
            '<button role="tab">Reviews</button>',
            script(code.replace("RARELY", 'document.querySelector(".recall")')),
            title=f"Item {number}",
        )

    def lacking(self, records):
        """The products whose set is not whole. `records` are as exported."""
        by_url = {record["url"]: record for record in records}

        def is_whole(number):
            record = by_url.get(self.site.url(f"/item/{number}"), {"status": None})
            if record["status"] != "complete":
                return False
            data = [some for name, some in record["data"].items() if name != "page" and some]
            replies = [reply for some in data for reply in (some if isinstance(some, list) else [some])]
            rows = [row["id"] for reply in replies for row in reply.get("rows", [reply] * ("id" in reply))]
            return (
                {"price": number * 3} in [reply.get("reply", reply) for reply in replies]
                and rows == [number * 10 + n for n in range(3)]
                and ({"recalled": number} in replies) == (number in self.recalled)
            )

        return [number for number in range(1, self.products + 1) if not is_whole(number)]
