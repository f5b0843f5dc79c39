"""Compiles a crawl's options, recipe and plugins. The supervisor and each worker do this for themselves."""

from collections.abc import Collection, Iterable, Mapping

from pageset.cascade.compiled_crawl import CompiledCrawl
from pageset.cascade.context import Detectors
from pageset.cascade.plugins import BUILT_IN, load_plugins
from pageset.model.access import Access
from pageset.model.options import DEFAULT_MAX_PAGING, Options
from pageset.model.plan import Plan
from pageset.model.rendering import Learner


def load_plan(options: Options, env: Mapping[str, str]) -> Plan:
    if options.recipe_text is None:
        return Plan()
    from pageset.recipes.compiler import compile_recipe

    variables = {name: env.get(f"var.{name}", value) for name, value in options.variables.items()}
    return compile_recipe(options.recipe_text, origin=options.recipe_origin, variables=variables, env=env)


def compile_crawl(
    options: Options,
    env: Mapping[str, str],
    handlers: Iterable[object] = (),
    only: Collection[str] | None = None,
) -> CompiledCrawl:
    """`only` names the crawl's handlers, where this machine may have others as well."""
    plan, plugins = load_plan(options, env), load_plugins(options.plugin_paths, handlers)
    in_recipe = {handler.name for kind in plan.kinds for handler in kind.handlers}
    # The recipe was chosen for this crawl, whereas an installed plugin is there for every one.
    plugins = [plugin for plugin in plugins if not (plugin.is_installed and plugin.handler.name in in_recipe)]
    if only is not None:
        wanted = set(only) - in_recipe
        plugins = [plugin for plugin in plugins if plugin.origin == BUILT_IN or plugin.handler.name in wanted]
    return CompiledCrawl(options, plan, plugins)


def load_detectors(
    compiled: CompiledCrawl, access: Access, *, offline: bool = False, headed: bool = False
) -> Detectors:
    """Each is imported only if it may be used, since all three take a while."""
    options, static = compiled.options, None
    if compiled.detects:
        from pageset.discover.detector import Detector

        static = Detector(options.max_paging or DEFAULT_MAX_PAGING)
    if access.browsers and compiled.renders and not offline:
        from pageset.browser.driver import Browser

        return Detectors(static, Browser(access.browsers, options, headed=headed), _learner)
    return Detectors(static, None, _learner)


def _learner() -> Learner:
    from pageset.learn.plans import PlanLearner

    return PlanLearner()
