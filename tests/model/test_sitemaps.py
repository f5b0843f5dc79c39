import io

import pytest

from pageset.seeds import sitemaps

ALTERNATES = """<urlset><url><loc>http://s/en/a</loc><xhtml:link rel="alternate" hreflang="de-CH" href="http://s/ch/a"/>
<xhtml:link rel="alternate" hreflang="de" href="http://s/de/a"/></url><url><loc>http://s/b</loc></url></urlset>"""


def urls(content, language=None):
    content = content.encode() if isinstance(content, str) else content
    found = sitemaps.read_sitemap(io.BufferedReader(io.BytesIO(content)), language)
    return [url.removeprefix("http://s") for entries in found for url in entries.urls]


@pytest.mark.parametrize("step", [13, 50, 1000])
def test_a_bare_ampersand_loses_nothing(monkeypatch, step):
    monkeypatch.setattr(sitemaps, "_STEP", step)
    locs = ["http://s/?a=1&b=2", "http://s/?a&amp;c", "<![CDATA[http://s/?a&d]]>", "http://s/?a&copy;&#49;"]
    text = f"<urlset>{''.join(f'<url><loc>{loc}</loc></url>' for loc in locs)}</urlset>"
    assert urls(text) == ["/?a=1&b=2", "/?a&c", "/?a&d", "/?a&copy;1"]


def test_the_alternate_in_the_language_is_taken():
    found = [urls(ALTERNATES, language)[0] for language in (None, "de", "de_ch", "de-AT", "fr")]
    assert found == ["/en/a", "/de/a", "/ch/a", "/ch/a", "/en/a"]
    assert urls(ALTERNATES, "de")[1:] == ["/b"]


def test_each_item_of_a_feed_is_given_once():
    rss = """<?xml version="1.0" encoding="Shift_JIS"?><rss><channel><title>やかん</title>
    <item><guid>http://s/1</guid></item><item><guid isPermaLink="false">http://s/?p=9</guid></item>
    <item><guid>http://s/?p=2</guid><link>http://s/2</link></item></channel></rss>"""
    assert urls(rss.encode("shift_jis")) == ["/1", "/2"]
    atom = """<feed xml:base="http://s/blog/"><entry xml:base="2026/"><link type="application/pdf" href="a.pdf"/>
    <link href="a"/><link hreflang="fr" href="fr/a"/><link rel="edit" href="e"/></entry></feed>"""
    assert urls(atom) == ["/blog/2026/a"]
