import csv
import io
import json
import signal
import subprocess
import time
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pageset import Handler
from tests.support.commands import COMMAND, exported, run, start
from tests.support.site import Reply, call, link, page

RISKY = ["=1+1", "+49 30", "-x", "@home", "\tx", 'a,"b"\nc']


class Price(Handler):
    name, match = "price", "/api/price"


@pytest.fixture
def crawled(site, crawl):
    for n in (1, 2, 3):
        site[f"/p/{n}"] = page(call(f"/api/price?id={n}"), call(f"/api/reviews?id={n}"), link(f"/p/{n + 1}"))
    site["/api/price?id=1"] = {"amount": -5, "since": "2026-01-31", "sale": True, "tags": ["a"]}
    site["/api/price?id=2"] = {"amount": 2.5, "unit": {"name": "kg"}}
    site["/api/price?id=3"] = site["/api/reviews?id=3"] = Reply("", 403)
    site["/api/reviews?id=1"] = {"shown": 6, "comments": [{"text": text, "url": "#own"} for text in RISKY]}
    site["/api/reviews?id=2"] = {"shown": 0, "comments": []}
    crawl("/p/1", depth=4, max_pages=3, handlers=[Price])
    return crawl.last


def table(*arguments):
    return list(csv.DictReader(io.StringIO(run("export", "--format", "csv", *arguments).stdout)))


def test_json_has_the_promised_shape_and_only_finished_sets(crawled):
    page_sets = exported("--jobs", "--links")
    keys = "url finalUrl kind depth status fetchedAt context"
    keys += " crawlId jobId parentJobId rootJobId parentSetId data errors layout role rendered"
    assert [list(each) for each in page_sets] == [[*keys.split(), "jobs", "linkedFrom"]] * 3
    assert (
        " ".join(page_sets[0]["jobs"][0])
        == "jobId parentJobId rootJobId interface method url status httpStatus attempts"
    )
    assert list(page_sets[2]["errors"][0]) == ["interface", "url", "code", "message"]
    run("export", "-o", "sets.json")
    assert json.loads(Path("sets.json").read_text()) == exported()
    assert [each["depth"] for each in exported("--status", "partial")] == [3]
    assert json.loads(run("export", "--status", "gone", "--format", "json").stdout) == []


def test_csv_has_a_row_for_each_set_with_dotted_columns(crawled):
    rows = table()
    assert [row["data.price.amount"] for row in rows] == ["-5", "2.5", ""]
    assert [row["data.price.unit.name"] for row in rows] == ["", "kg", ""]
    assert (rows[0]["data.price.tags"], rows[0]["data.price.sale"], rows[0]["data.reviews.shown"]) == (
        '["a"]',
        "true",
        "6",
    )


def test_csv_has_a_row_for_each_review_and_formulas_stay_text(site, crawled):
    rows = table("--interface", "reviews")
    assert [row["text"] for row in rows] == [*(f"'{text}" for text in RISKY[:-1]), RISKY[-1]]
    first = exported()[0]
    assert {(row["url"], row["jobId"], row["reviews.url"], row["reply.shown"]) for row in rows} == {
        (site.url("/p/1"), first["jobId"], "#own", "6")
    }
    assert "1 set lacks" in run("export", "--interface", "reviews").stderr


def test_chosen_columns_keep_their_order_even_when_empty(crawled):
    done = run("export", "--format", "csv", "--columns", "price.amount, depth,price.amuont,data.price.tags.0")
    assert done.stdout.splitlines()[:2] == ["price.amount,depth,price.amuont,data.price.tags.0", "-5,1,,a"]
    assert 'did you mean "price.amount"' in done.stderr
    assert exported("--columns", "price.unit")[1] == {"price.unit": {"name": "kg"}}


def test_parquet_has_real_column_types(crawled):
    crawled.export("sets.parquet")
    read = pq.read_table("sets.parquet")
    types = {"depth": pa.int64(), "data.price.amount": pa.float64(), "data.price.sale": pa.bool_()}
    assert {name: read.schema.field(name).type for name in types} == types
    assert pa.types.is_timestamp(read.schema.field("fetchedAt").type)
    first = read.to_pylist()[0]
    assert (first["data.price.since"], first["data.price.tags"]) == (date(2026, 1, 31), ["a"])
    assert first["data.reviews.comments"][0] == {"text": "=1+1", "url": "#own"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--interface", "review"], 'did you mean "reviews"'),
        (["--kind", "product"], 'no page kind "product"'),
        (["--status", "done"], "no status 'done'"),
        (["-o", "sets.ods"], "does not tell the format"),
        (["-o", "absent/sets.csv"], "no such folder"),
        (["-o", "pageset.db", "--format", "csv"], "the database itself"),
    ],
)
def test_wrong_usage_is_named_and_writes_nothing(crawled, arguments, cause):
    assert cause in run("export", *arguments, status=2).stderr
    assert [path.name for path in Path().iterdir()] == ["pageset.db"]


def test_a_reader_may_leave_early(site, crawl):
    site["/p"] = page(title="x" * 50_000)
    crawl("/p?n={1-20}")
    with subprocess.Popen([*COMMAND, "export"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_rows_are_found_beside_other_lists_and_where_some_replies_have_none(site, crawl):
    for n in (1, 2, 3):
        site[f"/p/{n}"] = page(call(f"/api/reviews?id={n}"))
    site["/api/reviews?id=1"] = {"hotTags": [{"tag": "loud"}], "comments": [{"text": "a"}, {"text": "b"}]}
    site["/api/reviews?id=2"] = {"comments": None}
    site["/api/reviews?id=3"] = {"hotTags": [], "comments": [{"text": "c"}]}
    crawl("/p/{1-3}")
    assert [row["text"] for row in exported("--interface", "reviews")] == ["a", "b", "c"]


def test_odd_values_and_spreadsheets(site, crawl):
    site["/p/1"] = page(call("/api/facts"), title="茶壶")
    site["/api/facts"] = {"since": "2023-02-30", "story": "x" * 40_000}
    crawl("/p/1")
    crawl.last.export("sets.parquet")
    assert pq.read_table("sets.parquet")["data.facts.since"].to_pylist() == ["2023-02-30"]
    assert "data.facts.story" in run("export", "-o", "sets.csv", "--bom").stderr
    assert Path("sets.csv").read_bytes().startswith(b"\xef\xbb\xbfurl,")
    assert "CSV" in run("export", "--bom", status=2).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_export_leaves_nothing(site, crawl, db, number):
    site["/p"], site["/api/rows"] = page(call("/api/rows")), [{"n": n} for n in range(20_000)]
    crawl("/p?id={1-15}", db=db)
    process = start("export", "--db", db, "--interface", "rows", "-o", "rows.csv")
    while not list(Path().glob(".*.part")):
        assert process.poll() is None
        time.sleep(0.005)
    process.send_signal(number)
    assert (process.communicate()[1].strip(), process.returncode) == ("", 130)
    assert not list(Path().glob("*rows.csv*"))
