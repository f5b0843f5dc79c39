import hashlib
from pathlib import Path

import pytest

from tests.support.buckets import bucket
from tests.support.commands import exported, run
from tests.support.site import Reply, in_turn, page

PNG, PDF = b"\x89PNG\r\n\x1a\n", b"%PDF-1.7\n"


@pytest.fixture(autouse=True)
def _files(site):
    site.otherwise = lambda request: (PDF if "pdf" in request.path else PNG) + request.path.encode()
    site["/robots.txt"] = "User-agent: *\nDisallow: /closed"


def test_a_pages_own_files_are_saved_once_by_content_and_without_credentials(site, make_site, crawl):
    cdn = make_site()
    cdn["/photo.php"] = Reply(PNG + b"far", headers={"Content-Disposition": 'attachment; filename="../x.sh"'})
    for number in (1, 2):
        site[f"/item/{number}"] = page(
            '<header><img src="/top.png"></header><img src="/img/logo.png"><img src="/dot.png" width="1">',
            f'<a href="/big/{number}.jpg"><img src="/small.jpg"></a><a href="/manual.pdf">Manual</a>',
            f'<img src="data:," data-src="{cdn.url("/photo.php")}"><a href="/item/9"><img src="/9.jpg"></a>',
            '<footer><a href="/terms.pdf">Terms</a></footer>',
        )
    found = crawl("/item/1", "/item/2", files="saved", headers={"X-Key": "secret-1", "Cookie": "a=1"})
    files = found["/item/2"].to_dict()["files"]
    assert [each["url"] for each in files] == [
        site.url("/big/2.jpg"),
        site.url("/manual.pdf"),
        cdn.url("/photo.php"),
    ]
    digest = hashlib.sha256(PNG + b"far").hexdigest()
    path = str(Path("saved", f"{digest}.png").absolute())
    assert files[2] == {
        "url": cdn.url("/photo.php"),
        "path": path,
        "type": "image/png",
        "bytes": 11,
        "sha256": digest,
    }
    assert sorted(each.suffix for each in Path("saved").iterdir()) == [".pdf", ".png", ".png", ".png"]
    (manual,) = site.hits("/manual.pdf")
    assert (manual.headers["X-Key"], manual.headers["Cookie"]) == (None, None)
    assert crawl.again("reparse")["/item/2"].files == files


def test_one_that_fails_is_an_error_of_its_set_and_retry_gets_only_that(site, crawl):
    site["/item/1"] = page(
        *(f'<img src="/{name}.png">' for name in ("good", "late", "large", "wall", "closed"))
    )
    site["/late.png"] = in_turn(Reply("", 500), PNG)
    site["/large.png"], site["/wall.png"] = PNG + bytes(2000), page()
    found = crawl("/item/1", files="saved", max_body=1000, retries=0)["/item/1"]
    assert found.status == "partial"
    assert [(each["interface"], each["code"]) for each in found.errors] == [
        ("files", code) for code in ("http_500", "body_too_large", "not_a_file", "robots")
    ]
    assert len(crawl.again("retry")["/item/1"].files) == len(list(Path("saved").iterdir())) == 2
    assert len(site.hits("/good.png")) == 1


def test_a_recipe_names_them_and_they_go_to_s3(site, monkeypatch):
    site["/item/1"] = page('<img src="/a.png"><i data-sheet="/1.pdf"></i><i data-sheet="/2.pdf"></i>')
    Path("shop.yaml").write_text("pages: {product: {files: {css: 'i::attr(data-sheet)'}}}")
    with bucket(monkeypatch) as held:
        run("crawl", site.url("/item/1"), "--recipe", "shop.yaml", "--files", "s3://feeds/sheets")
        stored = {f"s3://feeds/{key}": body for key, body in held().items()}
    assert [stored[each["path"]] for each in exported()[0]["files"]] == [PDF + b"/1.pdf", PDF + b"/2.pdf"]
