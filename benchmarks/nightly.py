"""What a second crawl moves, and how fast a large sitemap is queued: python -m benchmarks.nightly"""

import argparse
import hashlib
import tempfile
import urllib.error
import urllib.request
from pathlib import Path

from benchmarks.measuring import PAGESET, measure, print_table
from examples.running import running
from tests.support.site import Reply, Site, page

_HEAD_BYTES = 200


def recrawl(folder: Path, pages: int) -> None:
    """The demo shop, behind a front that gives every reply an ETag."""
    front, moved, stored = Site(), [], {}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def answer(request):
        if request.target not in stored:
            asked = urllib.request.Request(shop + request.target, headers=dict(request.headers))
            asked.remove_header("Accept-encoding")
            try:
                reply = direct.open(asked)
            except urllib.error.HTTPError as error:
                reply = error
            stored[request.target] = (reply.read(), reply.status, reply.headers["Content-Type"])
        body, status, kind = stored[request.target]
        tag = f'"{hashlib.sha1(body).hexdigest()}"'
        if request.headers["If-None-Match"] == tag:
            body, status = b"", 304
        moved.append(len(body) + _HEAD_BYTES)
        return Reply(body, status, {"ETag": tag, "Content-Type": kind})

    front.otherwise, rows = answer, []
    with running(products=pages) as shop:
        for night in ("first", "second"):
            moved.clear()
            seeds = front.url(f"/item/{{1-{pages}}}.html")
            measure(*PAGESET, "crawl", seeds, "--since", "shop", "--db", folder / "nights.db")
            rows.append((night, len(moved), sum(moved)))
    front.close()
    print_table(
        ["crawl", "requests", "bytes", "of the first"],
        ([night, f"{n:,}", f"{size:,}", f"{size / rows[0][2]:.1%}"] for night, n, size in rows),
    )


def sitemap(folder: Path, most: int) -> None:
    site, rows = Site(), []
    site.otherwise = page()
    for count in (most // 10, most):
        entry = "<url><loc>{}/item/{}.html</loc><lastmod>2026-01-05</lastmod></url>\n"
        entries = "".join(entry.format(site.origin, number) for number in range(count))
        site["/sitemap.xml"] = f"<urlset>{entries}</urlset>".encode()
        cost = measure(
            *PAGESET, "crawl", site.url("/sitemap.xml"), "--max-pages", 1, "--db", folder / f"{count}.db"
        )
        rows.append(
            [f"{count:,}", f"{cost.seconds:.1f} s", f"{cost.cpu_seconds:.1f} s", f"{cost.megabytes:.0f} MB"]
        )
    site.close()
    print_table(["URLs in the sitemap", "time", "CPU", "largest process"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=200)
    parser.add_argument("--urls", type=int, default=1_000_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        recrawl(Path(folder), args.pages)
        sitemap(Path(folder), args.urls)


if __name__ == "__main__":
    main()
