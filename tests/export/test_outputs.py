import asyncio
import gzip
import os
import resource
import subprocess
import threading
from contextlib import closing
from pathlib import Path

import openpyxl
import pytest
import zstandard

import pageset
from tests.support.buckets import bucket
from tests.support.commands import COMMAND, run
from tests.support.goods import product
from tests.support.site import call, link, page

TEXTS = ["=1+1", "007", "https://shop.example/", "<r>a & b</r>", "long " * 7000 + "end"]


@pytest.fixture
def shop(site, crawl):
    site["/item/1"] = product("Kettle", "€24.90", call("/api/reviews"))
    site["/item/2"] = product("Pan", "€5")
    site["/api/reviews"] = [{"text": text, "rating": 4} for text in TEXTS]
    crawl("/item/1", "/item/2", name="<b>")
    return crawl.last


def test_a_workbook_keeps_text_as_text_and_tells_of_excels_limits(shop):
    with pytest.warns(UserWarning, match="32,767 characters in a cell, so 1 were cut"):
        shop.export("shop.xlsx")
    book = openpyxl.load_workbook("shop.xlsx")
    assert book.sheetnames == ["products", "reviews", "pages"]
    assert [cell.value for cell in book["products"]["C"]] == ["price", 24.9, 5]
    with pytest.warns(UserWarning, match="were cut"):
        shop.export("one.xlsx", interface="reviews", columns="text")
    (sheet,) = openpyxl.load_workbook("one.xlsx")
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in sheet["A"][1:]] == [
        (text[:32767], "s", None) for text in TEXTS
    ]


def test_the_last_extension_compresses(shop):
    for name in ("a.csv", "a.csv.gz", "a.csv.zst"):
        shop.export(name, table="products")
    with zstandard.open("a.csv.zst") as packed:
        assert gzip.decompress(Path("a.csv.gz").read_bytes()) == packed.read() == Path("a.csv").read_bytes()


def test_s3(site, monkeypatch):
    site["/item/1"] = product()
    with bucket(monkeypatch) as held:
        failed = run("crawl", site.url("/item/1"), "-o", "s3://absent/a.csv", status=1)
        assert "no such bucket" in failed.stderr and not site.requests
        run("crawl", site.url("/item/1"), "--table", "products", "-o", "s3://feeds/day/1.csv.gz")
        assert b"Blue kettle,24.9" in gzip.decompress(held()["day/1.csv.gz"])


@pytest.mark.parametrize(
    ("output", "module", "extra"), [("a.xlsx", "xlsxwriter", "excel"), ("s3://a/b.csv", "s3fs", "s3")]
)
def test_a_missing_extra_is_named_before_the_crawl(site, tmp_path, output, module, extra):
    (tmp_path / f"{module}.py").write_text("raise ImportError")
    done = run("crawl", site.url(), "-o", output, status=1, env={"PYTHONPATH": str(tmp_path)})
    assert f"the {extra} extra" in done.stderr and not site.requests


def test_frames_have_their_types_even_without_values(shop):
    arrow = shop.to_arrow(table="products")
    assert [
        str(arrow.schema.field(name).type) for name in ("rating", "reviewCount", "images", "fetchedAt")
    ] == [
        "double",
        "int64",
        "list<item: string>",
        "timestamp[s, tz=UTC]",
    ]
    assert shop.to_pandas(table="products")["price"].tolist() == [24.9, 5]
    assert shop.to_polars(interface="reviews", columns=["text"])["text"].to_list() == TEXTS
    assert "<td>&lt;b&gt;</td>" in shop._repr_html_() and "<th>complete</th><td>2</td>" in shop._repr_html_()


def test_a_stream_gives_each_set_while_the_crawl_goes_on(site):
    seen = threading.Event()
    site["/item/1"] = page(link("/item/2"))
    site["/item/2"] = lambda _: page(title="Seen" if seen.wait(30) else "Not seen")
    titles = []
    for page_set in pageset.stream(site.url("/item/1"), depth=2):
        seen.set()
        titles.append(page_set.data["page"]["title"])
    assert titles == ["A page", "Seen"]
    assert pageset.open_crawl().status == "finished"


def test_a_stream_that_is_left_can_be_resumed(site):
    left = threading.Event()
    site["/item/1"], site["/item/2"] = page(link("/item/2")), lambda _: left.wait(30) and page()
    with closing(pageset.stream(site.url("/item/1"), depth=2)) as found:
        next(found)
    left.set()
    assert pageset.open_crawl().status == "interrupted"
    assert pageset.open_crawl().resume().counts() == {"complete": 2}


def test_an_async_stream(site):
    async def read(seed):
        return [page_set.url async for page_set in pageset.astream(seed)]

    site["/"] = page()
    assert asyncio.run(read(site.url())) == [site.url()]
    with pytest.raises(pageset.PagesetError, match="not an http"):
        asyncio.run(read("ftp://x"))


def test_names_that_a_format_cannot_hold_twice_or_at_all(site, crawl):
    site["/"], site["/api/history"] = page(call("/api/history")), [{"a.b": 1, "a": {"b": 2}}]
    crawl("/")
    assert crawl.last.to_arrow(interface="history").select(['"a.b"', "a.b"]).to_pylist() == [
        {'"a.b"': 1, "a.b": 2}
    ]
    crawl.last.export("history.xlsx", interface="history")
    assert openpyxl.load_workbook("history.xlsx").sheetnames == ["history_"]


def test_a_workbook_that_the_disk_has_no_room_for(shop, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    run("export", "-o", "first.xlsx")
    before = set(tmp_path.rglob("*"))
    done = subprocess.run(
        [*COMMAND, "export", "-o", "shop.xlsx"],
        env=os.environ | {"TMPDIR": str(temporary)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (33_000, 33_000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (1, "pageset: cannot write shop.xlsx: File too large\n")
    assert set(tmp_path.rglob("*")) == before
