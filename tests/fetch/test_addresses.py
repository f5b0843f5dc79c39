"""The address guard, with a fake resolver and transport: no socket is opened."""

import asyncio

import httpx
import pytest

from pageset.fetch.exchange import Request, Visit
from pageset.fetch.fetcher import Fetcher
from pageset.fetch.headers import Headers
from pageset.fetch.policy import Policy
from pageset.fetch.proxies import ProxyPool
from pageset.fetch.routes import Routes
from pageset.fetch.scope import Scope
from pageset.fetch.slots import Slots
from pageset.fetch.transports.any_httpx import HttpxTransport
from pageset.model.access import Access
from pageset.model.options import Options
from pageset.model.secrets import Secrets
from pageset.model.urls import host_of, resolve

PUBLIC, PRIVATE = "93.184.216.34", "10.0.0.5"


def reached(seed, url, names, redirects=(), resource=False, **options):
    """The addresses that a request from the seed's page would connect to, and its error code."""
    connected, answers = [], {name: list(addresses) for name, addresses in names.items()}

    async def resolver(name):
        return [answers[name].pop(0) if len(answers[name]) > 1 else answers[name][0]]

    def make_transport(*, addresses, **_):
        def answer(request):
            connected.extend(addresses)
            location = dict(redirects).get(str(request.url))
            return httpx.Response(302, headers={"Location": location}) if location else httpx.Response(200)

        return HttpxTransport(httpx.MockTransport(answer))

    async def fetch():
        settings, scope = Options(robots=False, retries=0, **options), Scope([host_of(seed)], [])
        routes = Routes(settings, scope, resolver=resolver, make_transport=make_transport)
        headers = Headers({}, Access(), scope, Secrets())
        fetcher = Fetcher(
            Policy(settings, scope, headers, None, signed_in=False), ProxyPool([]), routes, Slots()
        )
        return await fetcher.fetch(Request(resolve(seed, url), is_resource=resource), Visit(seed))

    error = asyncio.run(fetch()).error
    return connected, error and error.code


SHOP = "https://shop.example.com/"
NAMES = {"shop.example.com": [PUBLIC], "inside.example.com": [PRIVATE], "cdn.example.net": [PUBLIC]}


def test_a_public_site_cannot_lead_inside_by_dns_or_redirect():
    assert reached(SHOP, "https://inside.example.com/", NAMES) == ([], "private_address")
    assert reached(SHOP, "/go", NAMES, {f"{SHOP}go": "https://inside.example.com/"}) == (
        [PUBLIC],
        "private_address",
    )
    assert reached(SHOP, "/go", NAMES, {f"{SHOP}go": f"http://{PRIVATE}/"}) == ([PUBLIC], "out_of_scope")


def test_a_seeds_name_cannot_turn_private_later():
    assert reached(SHOP, "/", {"shop.example.com": [PUBLIC, PRIVATE]}) == ([], "private_address")


@pytest.mark.parametrize(
    "host",
    [
        "127.0.0.1",
        "2130706433",
        "0x7f.1",
        "[::1]",
        "[::ffff:10.0.0.5]",
        "[64:ff9b::a00:5]",
        "169.254.0.9",
        "a.localhost",
    ],
)
def test_a_script_may_be_on_any_public_host_but_on_no_private_one(host):
    assert reached(SHOP, f"http://{host}/app.js", NAMES, resource=True) == ([], "private_address")
    assert reached(SHOP, "https://cdn.example.net/app.js", NAMES, resource=True) == ([PUBLIC], None)


def test_a_private_seed_opens_its_own_site_unless_private_addresses_are_closed():
    seed, names = "https://inside.example.com/", NAMES | {"api.example.com": [PRIVATE]}
    assert reached(seed, "https://api.example.com/", names) == ([PRIVATE], None)
    assert reached(seed, "/", names, allow_private=False) == ([], "private_address")


def test_scope_is_the_registrable_domain_or_the_host_and_port():
    scope = Scope(["www.shop.co.uk", "ann.github.io", "localhost:8000"], ["https://API.example.net/v1"])
    inside = ["shop.co.uk", "img.shop.co.uk:8443", "ann.github.io", "localhost:8000", "api.example.net"]
    outside = ["other.co.uk", "bob.github.io", "localhost:8001", "example.net", "evilapi.example.net"]
    assert [host for host in inside + outside if scope.admits(host)] == inside
