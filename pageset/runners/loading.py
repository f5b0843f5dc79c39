"""From a crawl's options to its blueprint. The supervisor and each worker do this for themselves."""

from collections.abc import Iterable, Mapping

from pageset.cascade.blueprint import Blueprint
from pageset.cascade.plugins import load_plugins
from pageset.model.options import Options
from pageset.model.plan import Plan


def load_plan(options: Options, env: Mapping[str, str]) -> Plan:
    if options.recipe_text is None:
        return Plan()
    from pageset.recipes.compiler import compile_recipe

    return compile_recipe(
        options.recipe_text, origin=options.recipe_origin, variables=options.variables, env=env
    )


def load_blueprint(options: Options, env: Mapping[str, str], handlers: Iterable[object] = ()) -> Blueprint:
    return Blueprint(options, load_plan(options, env), load_plugins(options.plugin_paths, handlers))
