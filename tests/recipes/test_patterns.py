from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pageset.model.errors import UsageError
from pageset.seeds.patterns import count, expand, hosts, is_pattern


@pytest.mark.parametrize(
    ("pattern", "urls"),
    [
        ("p{1-3}", ["p1", "p2", "p3"]),
        ("{0-40,20}", ["0", "20", "40"]),
        ("{0-10,20}", ["0"]),
        ("{08-10}", ["08", "09", "10"]),
        ("{ 1 – 2 }", ["1", "2"]),
        ("{a|b}/{1-2}", ["a/1", "a/2", "b/1", "b/2"]),
        ("list{|_2}.html", ["list.html", "list_2.html"]),
    ],
)
def test_expansion(pattern, urls):
    assert is_pattern(pattern)
    assert list(expand(pattern)) == urls
    assert count(pattern) == len(urls)


@pytest.mark.parametrize("url", ["https://a.example/", '/?q={"a":"x|y"}', "/?id={ABC-1}", "/{}"])
def test_other_braces_are_text(url):
    assert not is_pattern(url)
    assert list(expand(url)) == [url]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("{5-1}", "counts up"),
        ("{1-5,0}", "step"),
        ("{1..5}", "write a range"),
        ("{1-}", "write a range"),
        ("{1-5", "closing"),
    ],
)
def test_a_bad_pattern_names_its_cause(pattern, cause):
    assert is_pattern(pattern)
    with pytest.raises(UsageError, match=cause):
        expand(pattern)


def test_a_huge_pattern_is_never_walked():
    pattern = "https://{a|b}.example/{1-100000000000000000000}"
    assert count(pattern) == 2 * 10**20
    assert next(expand(pattern, 10**20 + 4)) == "https://b.example/5"
    assert list(hosts(pattern)) == ["https://a.example/1", "https://b.example/1"]


def test_hosts_are_distinct():
    assert list(hosts("{http://a/x|http://a/y|https://a/z}")) == ["http://a/x", "https://a/z"]
    assert list(hosts("http://a:{81-82}")) == ["http://a:81", "http://a:82"]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 6), st.integers(1, 4)), min_size=1, max_size=3),
    st.integers(0, 30),
)
def test_any_start_equals_slicing_the_product(ranges, start):
    pattern = "/".join(f"{{{first}-{first + span},{step}}}" for first, span, step in ranges)
    every = product(*(range(first, first + span + 1, step) for first, span, step in ranges))
    assert list(expand(pattern, start)) == ["/".join(map(str, numbers)) for numbers in every][start:]
