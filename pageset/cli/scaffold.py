"""The files that `pageset handlers new` writes."""

from string import Template

_PLUGIN = Template('''\
"""A pageset plugin. Use it with: pageset crawl URL --handlers $name.py"""

from pageset import Handler


class $cls(Handler):
    name = "$name"
    # Replies whose URL this finds come here. `pageset probe URL` shows a page's calls.
    match = r"$match"

    def handle(self, reply):
        """What this returns is stored as data["$name"]. Pick from reply.json(), .css() or .text."""
        return reply.json()

    # To make a call that detection does not find, import Call and add:
    #
    # def discover(self, page):
    #     yield Call("/api/$name", params={"id": page.js("product.id")})
''')

_TEST = Template("""\
import runpy
from pathlib import Path

from pageset import Response

$cls = runpy.run_path(str(Path(__file__).with_name("$name.py")))["$cls"]

# For a real body: pageset show URL --interface $name --raw
REPLY = Response("https://shop.example/api/$name?id=7", body=b'{"id": 7}')


def test_it_claims_its_replies_and_no_others():
    assert $cls().accepts(REPLY)
    assert not $cls().accepts(Response("https://shop.example/"))


def test_it_reads_a_reply():
    assert $cls().handle(REPLY) == {"id": 7}
""")


def plugin_files(name: str) -> dict[str, str]:
    cls = "".join(word.capitalize() for word in name.split("_")) + "Handler"
    values = {"name": name, "cls": cls, "match": f"[^/]/{name.replace('_', '[-_/]?')}\\b"}
    return {f"{name}.py": _PLUGIN.substitute(values), f"test_{name}.py": _TEST.substitute(values)}
