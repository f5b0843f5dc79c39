import json
import subprocess
import sys
from pathlib import Path

import pytest

from pageset.model.errors import RecipeError
from pageset.recipes.compiler import compile_recipe, read_recipe

RECIPE = """\
pages:
  product:
    fields:
      sku: {css: "b::text"}
    interfaces:
      stock:
        url: /stock?sku=${page.sku}
        fields: {seller: {json: sellerId}}
      seller:
        url: /seller/${stock.seller}
"""
LAST = "/seller/${stock.seller}\n"


def compile_(text, **variables):
    return compile_recipe(text, origin="r.yaml", variables=variables, env={})


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("page.sku", "page.skuu", 7, 'no field "skuu" in page; did you mean "sku"?'),
        ("${stock.", "${stok.", 10, 'did you mean "stock"?'),
        ("    interfaces", "    interface", 5, 'unknown key "interface"; did you mean "interfaces"?'),
        ("{css:", "{ccs:", 4, 'did you mean "css"?'),
        ("b::text", "b[", 4, "bad CSS selector"),
        ("b::text", "b:text", 4, "write ::text"),
        ('{css: "b::text"}', '{xpath: "//b["}', 4, "bad XPath"),
        ('{css: "b::text"}', "{regex: '(a'}", 4, "bad regular expression"),
        ('{css: "b::text"}', "b", 4, "what kind of selector"),
        ('{css: "b::text"}', "{css: b, json: a}", 4, "then: {json"),
        ('{css: "b::text"}', "{css: b, type: float}", 4, "'number'"),
        ('{css: "b::text"}', '"${stock.seller}"', 4, "read before its interfaces"),
        ("json: sellerId", "json: $.sellerId", 8, "not $"),
        ("json: sellerId", "json: lenght(@)", 8, 'did you mean "length"?'),
        ("json: sellerId", "json: a[0].b", 8, '"quotes"'),
        ("${page.sku}", "${seller.id}", 6, "stock needs seller needs stock"),
        ("${page.sku}", "${vars.city}", 7, "--var city=VALUE"),
        ("${page.sku}", "${row.id}", 7, "has no row here"),
        ("${page.sku}", "${setup.login.token}", 7, 'no setup step "login"'),
        ("${page.sku}", "${page.sku", 7, "cannot read"),
        ("      seller:", "      stock:", 9, "given twice"),
        ("      seller:", "      context:", 9, "another name"),
        ("        url: " + LAST, "        required: false\n", 9, 'seller needs "url"'),
        (LAST, LAST + "        each: stock\n", 11, 'stock has no "rows"'),
        (LAST, LAST + "        paging: {param: p}\n", 11, "where the list ends"),
        (LAST, LAST + "        paging: {next: {json: a}, step: 2}\n", 11, 'no use for "step"'),
        (LAST, LAST + "        links: {url: /a, kind: prodcut}\n", 11, 'did you mean "product"?'),
        (LAST, LAST + "        rate: 0\n", 11, "greater than 0"),
        (LAST, LAST + "\trate: 1\n", 11, "not tabs"),
        (LAST, LAST + "seeds: ['https://a.example/{9-1}']\n", 11, "counts up"),
        (LAST, LAST + "vars: {since: }\n", 11, "--var since=VALUE"),
        (LAST, LAST + "x: &x [*x]\n", 1, "holds itself"),
        (RECIPE, "", 1, "empty"),
        (RECIPE, "- a", 1, "must be a mapping"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_cause(old, new, line, words):
    assert old in RECIPE
    with pytest.raises(RecipeError) as refusal:
        compile_(RECIPE.replace(old, new))
    assert str(refusal.value).startswith(f"r.yaml:{line}: ")
    assert words in str(refusal.value)


def test_json_indented_with_tabs_has_lines_too():
    text = json.dumps({"pages": {"p": {"mach": "a"}}}, indent="\t")
    with pytest.raises(RecipeError, match=r'r\.yaml:4: unknown key "mach"'):
        compile_(text)


def test_a_misspelt_var_is_refused():
    with pytest.raises(RecipeError, match='did you mean "since"'):
        compile_(RECIPE + "vars: {since: 2026-01-01}", sinse="2026-02-02")


def test_aliases_cannot_blow_a_recipe_up():
    levels = [f"  a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]" for n in range(9)]
    with pytest.raises(RecipeError, match="values at most"):
        compile_("\n".join([RECIPE, "vars:", "  a0: &a0 x", *levels]))


def test_the_environment_is_listed_but_not_needed_to_compile():
    assert compile_(RECIPE.replace("page.sku", "env.KEY")).env_names == ["KEY"]


def test_a_file_that_cannot_be_read(tmp_path):
    with pytest.raises(RecipeError, match="No such file"):
        read_recipe(tmp_path / "absent.yaml")
    (tmp_path / "gbk.yaml").write_bytes("a: 1\nb: 书".encode("gbk"))
    with pytest.raises(RecipeError, match=r"gbk\.yaml:2: this is not UTF-8"):
        read_recipe(tmp_path / "gbk.yaml")


def test_the_published_schema_is_current():
    """To renew it: python -m pageset.recipes.schema > docs/recipe.schema.json"""
    published = Path(__file__).parents[2] / "docs" / "recipe.schema.json"
    printed = subprocess.check_output([sys.executable, "-m", "pageset.recipes.schema"])
    assert json.loads(published.read_text(encoding="utf-8")) == json.loads(printed)
