import json

import pytest

from pageset.model.errors import RecipeError


def test_filters_change_values_and_each_item_of_a_list(site, run_recipe):
    site["/p/7"] = "<b>A%2Fb</b>"
    site["/ids"] = {"ids": [1, 2]}
    site["/echo"] = lambda asked: json.loads(asked.body)
    sets = run_recipe(
        r"""
pages:
  thing:
    fields: {id: {url: '/p/(\d+)'}, code: {css: "b::text"}}
    interfaces:
      list: {url: /ids}
      echo:
        url: /echo
        json: ["${page.id|number}", "${list.ids|string}", "${page.code|unquote|upper}", "${page.id|base64}"]
""",
        "/p/7",
    )
    assert sets["/p/7"].data["echo"] == [7, ["1", "2"], "A/B", "Nw=="]


@pytest.mark.parametrize(
    ("interface", "words"),
    [
        ('{url: "/${page.id|numbr}"}', 'did you mean "number"'),
        ("{url: /x, each: page.idd}", 'no field "idd"'),
    ],
)
def test_a_misspelt_filter_or_list_is_refused(run_recipe, interface, words):
    with pytest.raises(RecipeError, match=words):
        run_recipe(f"pages: {{a: {{fields: {{id: {{url: '.+'}}}}, interfaces: {{b: {interface}}}}}}}", "/")
