import asyncio
import re
from pathlib import Path

import pytest
import typer.main

import pageset
from pageset.api.arguments import Choice, Settings
from pageset.cli import app
from tests.support.site import call, link, page

DOCS = Path(__file__).parent.parent / "docs"


def test_the_public_names():
    promised = "Call Crawl Handler Link PageSet PagesetError Response acrawl astream crawl open_crawl stream"
    assert pageset.__all__ == promised.split()
    assert all(getattr(pageset, name).__doc__ for name in pageset.__all__)


#: The pages on which a command's flags are explained, besides commands.md.
RUNNING = "fetching browser recovery seeds changes files fleet warnings handlers"
PAGES = dict.fromkeys(("crawl", "resume", "retry", "reparse"), RUNNING) | {
    "probe": "fetching browser handlers",
    "learn": "learn fetching browser",
    "verify": "learn fetching browser",
    "recipe": "learn",
    "diff": "changes",
    "history": "changes",
    "coverage": "coverage",
    "handlers": "handlers fetching",
    "serve": f"server redis {RUNNING}",
    "worker": "fleet",
    "workers": "fleet",
    "stop": "fleet",
}


def test_every_command_has_an_example_and_each_flag_is_on_its_own_page():
    commands = dict(typer.main.get_command(app).commands)
    commands |= {f"handlers {name}": each for name, each in commands.pop("handlers").commands.items()}
    lacking = []
    for name, command in commands.items():
        own = ["commands", *PAGES.get(name.split()[0], "").split()]
        text = "".join((DOCS / f"{each}.md").read_text() for each in own)
        assert f"Example: pageset {name}" in command.help
        assert f"pageset {name}" in text
        for flag in command.params:
            spellings = "|".join(re.escape(spelling) for spelling in flag.opts if spelling.startswith("-"))
            if spellings and not re.search(rf"[` ]({spellings})(?![\w-])", text):
                lacking.append((name, flag.opts[-1]))
    assert lacking == []


def test_each_python_setting_is_on_the_page_for_python():
    named = set(re.findall(r"\w+", " ".join(re.findall("`(.+?)`", (DOCS / "python.md").read_text()))))
    assert {*Settings.__annotations__, *Choice.__annotations__} - named == set()


def test_a_crawl_in_worker_processes_can_be_read_exported_and_opened_again(site):
    site["/item/1"] = page(call("/api/price?id=1"), link("/item/2"))
    site["/item/2"] = page()
    site["/api/price"] = {"amount": 5}
    crawl = pageset.crawl(site.url("/item/1"), depth=2, name="mine")
    first, second = crawl.page_sets()
    assert first.data["price"] == [{"amount": 5}]
    assert (second.parent_set_id, second.root_job_id, second.depth) == (first.job_id, first.job_id, 2)
    assert (crawl.status, crawl.counts()) == ("finished", {"complete": 2})
    assert crawl.export("prices.csv", interface="price") == 1
    assert pageset.open_crawl("mine").id == crawl.id


def test_both_forms_work_inside_a_running_loop(site):
    site["/"] = page(title="Hello")

    async def main():
        return await pageset.acrawl([site.url()]), pageset.crawl([site.url()])

    for crawl in asyncio.run(main()):
        assert [each.data["page"]["title"] for each in crawl.page_sets()] == ["Hello"]


def test_a_cancelled_crawl_can_be_resumed(site):
    async def main():
        loop, asked = asyncio.get_running_loop(), asyncio.Event()
        site["/"] = lambda _: (loop.call_soon_threadsafe(asked.set), site.closing.wait(30))[0] and None
        task = asyncio.create_task(pageset.acrawl(site.url()))
        await asked.wait()
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(main())
    crawl = pageset.open_crawl()
    assert (crawl.status, crawl.counts()) == ("interrupted", {"queued": 1})
    site["/"] = page()
    assert crawl.resume().counts() == {"complete": 1}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"depth": 0}, "--depth"), ({"rate": float("nan")}, "--rate"), ({"follow": "("}, "regular expression")],
)
def test_bad_settings_are_refused_before_a_database_is_made(site, settings, cause):
    with pytest.raises(pageset.PagesetError, match=cause):
        pageset.crawl(site.url(), **settings)
    assert not list(Path().iterdir())


def test_an_unknown_keyword_is_a_type_error(site):
    with pytest.raises(TypeError, match="dept"):
        pageset.crawl(site.url(), dept=2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"proxies": {"http": "http://127.0.0.1:1"}}, "proxies must be a list of strings, not dict"),
        ({"cookies": {"session": "1"}}, "cookies must be a path, not dict"),
        ({"headers": ["Accept: */*"]}, "headers must be a mapping, not list"),
        ({"headers": {"X-Page": 1}}, "the header X-Page must be a string, not int"),
        ({"seeds": [float("nan")]}, "a seed must be a string, not float"),
        ({"seeds": Path("seeds.txt")}, "a seed must be a string"),
    ],
)
def test_an_argument_of_another_form_is_named(site, arguments, cause):
    with pytest.raises(TypeError, match=cause):
        pageset.crawl(**{"seeds": site.url()} | arguments)
    assert not list(Path().iterdir())


def test_columns_and_kinds_are_read_as_the_command_line_reads_them(site, crawl):
    site["/"] = page(title="Hello")
    crawl("/")
    crawl.last.export("sets.csv", columns="depth, page.title")
    assert Path("sets.csv").read_text().split() == ["depth,page.title", "1,Hello"]
    with pytest.warns(UserWarning, match="titel"):
        crawl.last.export("sets.csv", columns=["page.titel"])
    with pytest.raises(pageset.PagesetError, match='did you mean "page"'):
        list(crawl.last.page_sets(kind="pages"))
