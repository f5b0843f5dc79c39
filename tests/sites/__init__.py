"""Small shops on real tool chains, each with its truth and a trap that records writes.

    with serve("next") as shop:
        ...  # crawl shop.url with shop.flags
        assert not shop.problems(records) and not shop.writes

The docstring of each `<name>/shop.py` says what is particular to that shop.
"""

from importlib import import_module
from pathlib import Path

from tests.sites import building
from tests.sites.shop import Shop

NAMES = ("next", "nuxt", "sveltekit", "spa", "htmx", "wordpress")


def _shop_class(name: str) -> type[Shop]:
    if name not in NAMES:
        raise ValueError(f"no shop is named {name!r}; there are {', '.join(NAMES)}")
    return import_module(f"{__name__}.{name}.shop").Site


def missing_tools(name: str) -> list[str]:
    return _shop_class(name).missing_tools()


def changes_of(name: str) -> list[str]:
    return list(_shop_class(name).renames)


def build(name: str) -> Path:
    """Install and build a shop, unless the cache has it. Returns its folder there."""
    make = _shop_class(name).make
    return building.built(Path(__file__).parent / name, make)


def serve(name: str, products: int = 36) -> Shop:
    """A context manager that runs the shop on free loopback ports. It builds it first if need be."""
    return _shop_class(name)(build(name), products)
