import parsel
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from pageset.recipes.css import PlainCss

TAGS = st.sampled_from(["div", "span", "section"])
NODES = st.recursive(
    st.sampled_from(["one", " two ", "&amp;", "<!-- c -->"]),
    lambda inner: st.builds(
        lambda tag, attributes, children: f"<{tag}{attributes}>{''.join(children)}</{tag}>",
        TAGS,
        st.sampled_from(["", ' class="a"', ' class="a b" title="t"', ' title=""']),
        st.lists(inner, max_size=4),
    ),
    max_leaves=25,
)
COMPOUND = st.builds(
    str.__add__, TAGS | st.just(".a"), st.sampled_from(["", "", ".b", "[title]", ":first-child", ":not(.b)"])
)
QUERIES = st.builds(
    lambda first, rest, end: first + "".join(joint + compound for joint, compound in rest) + end,
    COMPOUND,
    st.lists(st.tuples(st.sampled_from([" ", " > "]), COMPOUND), max_size=2),
    st.sampled_from(["::text", " ::text", "::attr(title)"]),
) | st.sampled_from(["::text", "::attr(title)"])


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.lists(NODES, min_size=1, max_size=3), QUERIES)
def test_the_fast_path_equals_parsel_on_a_page_and_on_each_row(nodes, query):
    html = f'<html><body><div class="a"><div>{"".join(nodes)}</div></div></body></html>'
    fast, tree, reference = PlainCss.compile(query), LexborHTMLParser(html), parsel.Selector(html)
    assert list(fast.select(tree)) == reference.css(query).getall()
    for row, same_row in zip(tree.css("div"), reference.css("div"), strict=True):
        assert list(fast.select(row)) == same_row.css(query).getall()
