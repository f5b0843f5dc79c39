"""Seeded properties of the parsers and canonical forms that pageset has of its own."""

import json
from pathlib import Path
from urllib.parse import parse_qsl, quote, urlsplit

from ada_url import join_url
from hypothesis import given, settings
from hypothesis import strategies as st

from pageset import PagesetError, Response
from pageset.fetch.cookies import parse_cookie_file
from pageset.fetch.exchange import Exchange
from pageset.fetch.proxies import parse_proxy_file
from pageset.model.identity import canonical
from pageset.model.jsontext import dumps
from pageset.model.secrets import Secrets
from pageset.model.urls import resolve, with_params

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=5), inner, max_size=4),
    max_leaves=10,
)
WRAPPERS = [
    "%s",
    " %s\n",
    "cb(%s)",
    "/**/ a.b[0] (%s);\n",
    "while(1);%s",
    "for (;;);%s",
    ")]}',\n%s",
    "\ufeff%s",
]
WRAPPERS += ["try{cb(%s);}catch(e){}", "/**/ typeof cb === 'function' && cb(%s);"]


def reply(text):
    return Response("http://a.example/", body=text.encode(), headers={"Content-Type": "application/json"})


@seeded
@given(values, st.sampled_from(WRAPPERS))
def test_any_value_comes_out_of_any_wrapper(value, wrapper):
    assert reply(wrapper % dumps(value)).json() == value


@seeded
@given(st.text('cb()[]{}",:1 \\;', max_size=12))
def test_any_other_text_is_a_value_error(text):
    try:
        value = reply(text).json()
    except ValueError as error:
        assert "not JSON" in str(error)
    else:
        assert json.dumps(value)


def test_brackets_inside_strings_are_no_nesting():
    assert reply(json.dumps(['\\"' + "[" * 999])).json() == ['\\"' + "[" * 999]


names = st.text("abxy é&=", min_size=1, max_size=3)


@seeded
@given(st.dictionaries(names, st.text(max_size=5), max_size=4), st.randoms(use_true_random=False))
def test_params_survive_and_their_order_does_not_count(params, rng):
    shuffled = rng.sample(list(params.items()), len(params))
    url = with_params("http://a.example/p?own=1#top", params)
    assert parse_qsl(urlsplit(url).query, keep_blank_values=True) == [("own", "1"), *params.items()]
    assert canonical(url) == canonical(with_params("http://a.example/p?_=9&own=1", shuffled))
    assert canonical(url) != canonical(with_params(url, {"own": "2"}))


@seeded
@given(
    st.sampled_from(
        ["http://a.example/x/y?z", "https://A.example:443/", "http://u:p@a.example/", "http://1.2/"]
    ),
    st.sampled_from(["", "/", "http://B.example:80/", "https://b_:99999/", "http://0x7f.1/", "http://.../"]),
    st.text("/.?a:~,+=&-_", max_size=8),
)
def test_a_plain_reference_resolves_as_the_url_parser_has_it(base, start, rest):
    try:
        expected = join_url(base, start + rest)
    except ValueError:
        expected = ""
    assert resolve(base, start + rest) == (expected if expected.startswith("http") else None)


@given(st.text(max_size=20) | st.text("/.?#%:[]@\\ h", max_size=12))
def test_a_reference_resolves_to_a_stable_url_or_to_nothing(reference):
    url = resolve("http://a.example/x/y", reference)
    assert url is None or (url.isascii() and resolve(None, url) == url and canonical(url).startswith("http"))


@seeded
@given(st.text('ab1/+= é"', min_size=8, max_size=20).map(lambda text: f"k9{text}"))
def test_a_secret_is_hidden_however_it_is_escaped(secret):
    secrets = Secrets()
    secrets.add("env.KEY", secret)
    for form in (secret, quote(secret, safe=""), json.dumps(secret)[1:-1]):
        assert secrets.mask(f"<{form}>") == "<~secret.env.KEY~>"
        assert secrets.mask_data(f"<{form}>").startswith("<~secret.env.KEY")
    assert secrets.unmask(secrets.mask_content(secret.encode())) == secret.encode()


@seeded
@given(st.text(max_size=12) | st.datetimes().map(lambda moment: moment.strftime("%a, %d %b %Y %H:%M:%S GMT")))
def test_retry_after_is_never_negative(value):
    assert Exchange("", 429, [("retry-after", value)], b"").retry_after >= 0


WORDS = [
    "a.example",
    "TRUE",
    "false",
    "/",
    "0",
    "-1",
    "1.5",
    "²",
    "--",
    "x",
    "\t",
    " ",
    "\n",
    "#",
    ":",
    "@",
    "[",
    "80",
]


@seeded
@given(st.lists(st.sampled_from(WORDS), max_size=16), st.sampled_from(["", "\t"]))
def test_a_cookie_or_proxy_file_is_read_or_refused_by_name(words, joint):
    for parse in (parse_cookie_file, parse_proxy_file):
        try:
            assert parse(Path("list.txt"), joint.join(words))
        except PagesetError as error:
            assert str(error).startswith("list.txt")
