import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import COMMAND, exported, run
from tests.support.site import Reply, call, link, page

HOSTILE = "[/] [bold]x \x1b]0;owned\x07"


@pytest.fixture
def shop(site):
    site["/p/1"] = page(
        call("/api/price?id=1"), call("/cart/add?id=1"), link("/p/2"), link("/p/3"), title=HOSTILE
    )
    site["/p/2"] = page(call("/api/price?id=2"), link("/p/4"))
    site["/p/3"], site["/p/4"] = page(), page(call("/api/price?id=4"), link("/p/5"))
    site["/api/price"], site["/api/price?id=4"] = lambda request: request.query, Reply("[/]\x1b[2J", 403)
    return site


def on_a_terminal(*arguments):
    reader, terminal = pty.openpty()
    with subprocess.Popen(
        [*COMMAND, *arguments], stdout=terminal, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(terminal)
        chunks = []
        try:
            while chunk := os.read(reader, 65536):
                chunks.append(chunk)
        except OSError:
            pass
    os.close(reader)
    return b"".join(chunks).decode()


def test_the_summary_says_what_was_got_what_was_left_and_what_to_type(shop):
    done = run("crawl", shop.url("/p/1"), "--depth", 3, "--db", "my shop.db", "-o", "sets.jsonl", status=3)
    assert done.stdout == ""
    assert "\x1b" not in done.stderr
    for words in (
        "4 page sets (3 complete, 1 partial)",
        "Followed similar",
        "price (http_403)",
        "/cart/add?id=1",
    ):
        assert words in done.stderr
    for words in ("--depth 4 --db 'my shop.db'", "add 1 linked page", "pageset retry"):
        assert words in done.stderr
    assert len(Path("sets.jsonl").read_text().splitlines()) == 4
    assert "pageset export" not in done.stderr
    assert "pageset export" in run("crawl", shop.url("/p/3")).stderr


@pytest.mark.parametrize(
    ("command", "arguments"),
    [("crawl", "[SEED]..."), ("diff", "[OLD] [NEW]"), ("verify", "URL..."), ("handlers new", "NAME")],
)
def test_help_shows_arguments_plainly(command, arguments):
    shown = run(*command.split(), "--help").stdout
    assert shown.splitlines()[0] == f"Usage: pageset {command} [OPTIONS] {arguments}"
    assert f"Arguments:\n  {arguments.split()[0]}  " in shown


def test_the_live_view_has_a_row_for_each_interface(shop):
    shop["/p/2"] = Reply(page(), delay=1)
    screen = on_a_terminal("crawl", shop.url("/p/1"), "--depth", "2").partition("finished")[0]
    assert all(words in screen for words in ("sets done", "queued", "requests/s", "errors", "price"))


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([], 2, "there is no seed"),
        (["ftp://a.example/"], 2, "ftp://a.example/"),
        (["SEED", "--depth", "0"], 2, "--depth"),
        (["SEED", "-H", "no colon"], 2, "'Name: value'"),
        (["SEED", "-o", "out.xls"], 2, "format"),
        (["SEED", "--recipe", "absent.yaml"], 2, "absent.yaml"),
        (["SEED", "--db", "absent/x.db"], 1, "does not exist"),
        (["SEED", "--retries", "0"], 1, "500"),
    ],
)
def test_exit_status(site, arguments, status, cause):
    site["/"] = Reply("", 500)
    assert (
        cause
        in run("crawl", *(site.url() if word == "SEED" else word for word in arguments), status=status).stderr
    )


def test_seeds_from_a_file_keep_a_set_for_each_context(site):
    site["/p"] = page()
    rows = f"url;team\n{site.url('/p')};red\nnot a url;x\n{site.url('/p')};blue\n{site.url('/p')};red\n"
    assert ":3" in run("crawl", "--seeds", "-", input=rows).stderr
    assert [each["context"] for each in exported()] == [{"team": "red"}, {"team": "blue"}]


def test_tree_and_show(shop, crawl, db):
    sets = crawl("/p/1", depth=3, db=db, name="shop")

    def urls(*arguments):
        entries = json.loads(run("tree", *arguments, "--json", "--db", db).stdout)["children"]
        for entry in entries:
            entries += entry["children"]
        return "".join(entry["url"][-1] for entry in entries)

    assert (urls(), urls("shop", "--depth", 2), urls("--status", "partial"), urls("--limit", 2)) == (
        "1234",
        "123",
        "124",
        "12",
    )
    assert urls(sets["/p/2"].job_id[:8]) == urls(shop.url("/p/2#top"), "--status", "partial") == "24"
    drawn = run("tree", shop.url("/p/4"), "--db", db).stdout
    assert all(words in drawn for words in ("partial", "price GET /api/price?id=4 403", "http_403"))
    shown = json.loads(run("show", sets["/p/2"].job_id[:8], "--json", "--db", db).stdout)
    assert shown == exported("--jobs", "--db", db)[1]
    for reference in (shown["jobs"][1]["jobId"], shop.url("/api/price?id=2")):
        assert run("show", reference, "--raw", "--db", db).stdout == '{"id": "2"}'
    assert "no page set or job" in run("show", shop.url("/p/9"), "--db", db, status=1).stderr
    (listed,) = json.loads(run("crawls", "--json", "--db", db).stdout)
    assert (listed["name"], listed["status"], listed["sets"]["complete"]) == ("shop", "finished", 3)


def test_an_ambiguous_id_is_refused(site, crawl):
    first_digits = [each.job_id[0] for each in crawl("/p?n={1-17}").values()]
    assert "ambiguous" in run("show", max(first_digits, key=first_digits.count), status=1).stderr


def test_text_from_a_site_stays_text_on_a_terminal(shop, crawl):
    crawl("/p/1", depth=3, name=HOSTILE)
    for arguments in (["show", shop.url("/p/1")], ["show", shop.url("/p/1"), "--raw"], ["crawls"], ["tree"]):
        screen = on_a_terminal(*arguments)
        assert "[/]" in screen
        assert "\x1b]0" not in screen
    assert "\x1b]0" not in on_a_terminal("export", "--format", "csv")


def test_probe_shows_calls_and_links_and_stores_nothing(shop):
    report = json.loads(run("probe", shop.url("/p/1"), "--json").stdout)
    assert [(each["method"], each["url"], bool(each["skipped"])) for each in report["calls"]] == [
        ("GET", shop.url("/api/price?id=1"), False),
        ("GET", shop.url("/cart/add?id=1"), True),
    ]
    assert (report["calls"][0]["interface"], "hx-get" in report["calls"][0]["source"]) == ("price", True)
    assert report["links"] == [shop.url("/p/2"), shop.url("/p/3")]
    assert not list(Path().iterdir())
    Path("saved.html").write_text(shop.routes["/p/1"])
    shop.requests.clear()
    saved = json.loads(run("probe", "saved.html", "--url", shop.url("/p/1"), "--json").stdout)
    assert [(each["url"], each["skipped"]) for each in saved["calls"]] == [
        (c["url"], c["skipped"]) for c in report["calls"]
    ]
    assert (saved["links"], shop.requests) == (report["links"], [])


def test_an_app_shell_is_never_an_empty_success(site):
    site["/"] = (
        '<html><body><div id="root"></div><script type="module" src="/assets/index.js"></script></body></html>'
    )
    site["/assets/index.js"] = "import(window.chunks[0]).then(app => app.start())"
    assert "[browser]" in run("probe", site.url()).stderr
    assert "[browser]" in run("crawl", site.url(), status=3).stderr


def test_help_imports_none_of_the_heavy_libraries():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True
    )
    assert "crawl" in done.stdout
    assert not [
        name for name in ("sqlalchemy", "httpx", "aiohttp", "lxml", "rich.console") if name in done.stderr
    ]


def test_a_handler_that_never_runs_is_named_and_its_prints_stay_out_of_the_data(shop):
    Path("typo.py").write_text(
        "import pageset\nprint('hi')\nclass A(pageset.Handler):\n    name, after = 'a', 'prize'"
    )
    done = run("crawl", shop.url("/p/1"), "--handlers", "typo.py")
    assert ('no set has the interface "prize"' in done.stderr, done.stdout) == (True, "")
    assert json.loads(run("probe", shop.url("/p/1"), "--handlers", "typo.py", "--json").stdout)["calls"]


def test_suggested_commands_name_the_database_only_where_the_environment_does_not(shop):
    env = {"PAGESET_DB": "team.db"}
    assert "--db" not in run("crawl", shop.url("/p/3"), env=env).stderr
    assert "tree --db pageset.db" in run("crawl", shop.url("/p/3"), "--db", "pageset.db", env=env).stderr


def test_a_missing_parquet_extra_is_told_before_the_crawl(shop):
    # `python -m` looks in the current folder first.
    Path("pyarrow.py").write_text("raise ImportError")
    assert "parquet extra" in run("crawl", shop.url("/p/3"), "-o", "sets.parquet", status=1).stderr
    assert not shop.requests


def test_a_draft_is_written_though_the_reader_has_left(shop):
    command = [*COMMAND, "probe", shop.url("/p/1"), "-o", "draft.yaml"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert "price" in Path("draft.yaml").read_text()
