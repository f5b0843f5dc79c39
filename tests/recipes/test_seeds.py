import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pageset.model.errors import UsageError
from pageset.seeds.reading import read_seeds, seed_url

A, B = "https://s.example/a", "https://s.example/b"
ITEM = "https://s.example/item/{}.html"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("seeds") / "seeds.csv"

    def read(content, template=None):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        complaints = []
        seeds = list(read_seeds(str(path), template=template, complain=complaints.append))
        return [(seed.url, seed.context) for seed in seeds], [c.removeprefix(str(path)) for c in complaints]

    return read


@pytest.mark.parametrize(
    "content",
    [
        f"{A}\n{B}",
        f"\ufeff{A}\r\n\r\n  {B} \r\n",
        f"{A}\r{B}\r",
        f"# mine\n{A}\n{B}\n",
        f"URL\n{A}\n{B}\n",
        f'"url"\n"{A}"\n"{B}"\n',
        f"My pages, March\n\nurl\n{A}\n{B}\n",
        f"url;;\n{A};;\n;;\n{B};;\n",
        "s.example/a\ns.example/b\n",
        "https://s.example/{a|b}\n",
    ],
)
def test_lists(read, content):
    assert read(content) == ([(A, {}), (B, {})], [])


@pytest.mark.parametrize(
    "content",
    [
        f"url,group\n{A},Pots\n{B},锅\n",
        f"\ufeffgroup;URL\r\nPots;{A}\r\n;\r\n锅;{B}\r\n",
        f"sep=;\nProducts, 2026;\n\ngroup;Product page\nPots;{A}\n锅;{B}\n",
        f"url\tgroup\n{A}\tPots\n{B}\t锅\n",
        f'"url", "group",\n"{A}", "Pots",\nurl,group\n{B}, 锅,\n',
    ],
)
def test_other_columns_become_context(read, content):
    assert read(content) == ([(A, {"group": "Pots"}), (B, {"group": "锅"})], [])


def test_commas_inside_listed_urls_are_not_columns(read):
    assert read(f"{A}/52.1,4.3\n{B}?ids=1,2\n") == ([(f"{A}/52.1,4.3", {}), (f"{B}?ids=1,2", {})], [])


def test_bad_lines_are_numbered_and_the_rest_go_on(read):
    content = f'url,note\nnope,1\n{A},"open\n{B},ok\n{A},1,2\n,3\n'.encode() + A.encode() + b",\xd6\xd0\n"
    seeds, complaints = read(content)
    assert seeds == [(B, {"note": "ok"})]
    expected = {2: "not an http", 3: "quote", 5: "3 cells", 6: "empty", 7: "UTF-8"}
    for complaint, (line, cause) in zip(complaints, expected.items(), strict=True):
        assert complaint.startswith(f":{line}: ")
        assert cause in complaint


@pytest.mark.parametrize("heading", ["", "sku\n", "Watched\n\nProduct ID\n"])
def test_bare_ids_stay_text(read, heading):
    seeds, complaints = read(heading + "007\n1/2?x#\n{1-3}\n", ITEM)
    assert [url for url, _ in seeds] == [ITEM.format(id_) for id_ in ["007", "1%2F2%3Fx%23", "%7B1-3%7D"]]
    assert complaints == []


@pytest.mark.parametrize("spoiled", ["1.23457E+11", '"1,001"', "1001.0", "１２", "..", "#N/A", A])
def test_a_spoiled_id_is_reported_and_not_crawled(read, spoiled):
    seeds, (complaint,) = read(f"12\n{spoiled}\n", ITEM)
    assert len(seeds) == 1
    assert complaint.startswith(":2: ")


def test_a_template_names_columns(read):
    seeds, _ = read("Shop;SKU;note\nx y;7;hi\n", "https://s.example/{shop}/{sku}?p={1-2}")
    assert seeds == [(f"https://s.example/x%20y/7?p={n}", {"note": "hi"}) for n in (1, 2)]


@pytest.mark.parametrize(
    ("content", "template", "cause"),
    [
        (f"image,page\n{A},{B}\n", None, "several columns hold URLs"),
        ("sku,name\n1,a\n2,b\n", ITEM, "such as {sku}"),
        ("sku,name\n1,a\n", "https://s.example/{id}", "no header with"),
        ("1\n", "https://s.example/", "has no {}"),
        (A.encode("utf-16"), None, "save it as CSV UTF-8"),
    ],
)
def test_an_unclear_file_is_refused_with_the_cause(read, content, template, cause):
    with pytest.raises(UsageError) as refusal:
        read(content, template)
    assert cause in str(refusal.value)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.text('ab ,;"\t\n锅', max_size=6).map(str.strip), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
)
def test_whatever_a_csv_writer_saves_is_read_back(read, notes, delimiter):
    saved = io.StringIO()
    csv.writer(saved, delimiter=delimiter).writerows([("note", "url"), *((note, A) for note in notes)])
    assert read(saved.getvalue()) == ([(A, {"note": note}) for note in notes], [])


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        (" <HTTPS://S.example/a> ", A),
        ("s.example", "https://s.example/"),
        ("localhost:8000/a", "http://localhost:8000/a"),
        ("127.0.0.1:81", "http://127.0.0.1:81/"),
        ("https://s.example/#/p/1", "https://s.example/#/p/1"),
    ],
)
def test_typed_seeds(typed, url):
    assert seed_url(typed) == url


@pytest.mark.parametrize(
    "typed", ["", "123", "12.5", "ftp://s.example/", "me@s.example", "/a", "http://[oops", f"{A} {B}"]
)
def test_what_is_no_url_is_refused(typed):
    with pytest.raises(UsageError):
        seed_url(typed)
