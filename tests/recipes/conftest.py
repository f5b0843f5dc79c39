import pytest


@pytest.fixture
def run_recipe(site, crawl, tmp_path):
    """Crawls with a recipe, in which SITE is the site's origin, and gives the sets by path."""

    def run(text, *paths, **settings):
        (tmp_path / "recipe.yaml").write_text(text.replace("SITE", site.origin), encoding="utf-8")
        return crawl(*paths, recipe=tmp_path / "recipe.yaml", **settings)

    return run
