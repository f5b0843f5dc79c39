"""From a recipe's text to the plan that a crawl runs."""

import difflib
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pageset.model.errors import RecipeError, UsageError
from pageset.model.job import PAGE
from pageset.model.jsontext import as_text
from pageset.model.options import selector_problem
from pageset.model.plan import PageKind, Plan
from pageset.model.received import Received
from pageset.model.requests import Seed
from pageset.recipes.fields import Field
from pageset.recipes.handlers import Interface, RecipeHandler
from pageset.recipes.references import RESERVED, Checker, check_kind, in_order
from pageset.recipes.schema import KindSpec, RecipeSpec, SelectorSpec, validate
from pageset.recipes.selectors import Scope, compile_regex, with_variables
from pageset.recipes.session import Hosts, RecipeSetup, Step
from pageset.recipes.source import MAX_CHARACTERS, Place, Source, suggestion
from pageset.recipes.templates import Missing, Names, Template, compile_tree
from pageset.recipes.yispider.task import compile_task, is_task
from pageset.seeds import patterns
from pageset.seeds.reading import seed_url

_NAME = re.compile(r"[\w-]+")


def read_recipe(path: str | os.PathLike[str]) -> str:
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            return file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise RecipeError(f"cannot read the recipe {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise RecipeError(f"{path}:{line}: this is not UTF-8 text; save the recipe as UTF-8") from None


def compile_recipe(text: str, *, origin: str, variables: Mapping[str, str], env: Mapping[str, str]) -> Plan:
    """Compile a recipe or a YiSpider task. `origin` names it in errors; `${env.…}` sees only `env`."""
    source = Source(text, origin)
    if source.data is None:
        raise RecipeError(f'{origin}:1: the recipe is empty; it needs "pages"')
    if is_task(source.data):
        return compile_task(source.data, Place(source))
    spec = validate(source.data, Place(source))
    at = Place(source, variables=_variables(spec, variables, Place(source)))
    names: dict[str, Any] = {"vars": at.variables, "env": env, "setup": {}}
    checker = Checker(at.variables)

    compile_regex(spec.follow or "", at / "follow")
    seeds = _seeds(spec, at / "seeds", names, checker)
    steps = _steps(spec, at / "setup", checker, has_seed=bool(spec.seeds))
    hosts = Hosts(spec.hosts, where := (at / "hosts").collecting(), names)
    checker.check(where.references)
    hosts.add(step.call.url for step in steps)
    kinds = [_kind(name, spec, at / "pages" / name, names, checker, hosts) for name in spec.pages]

    for name in variables.keys() - checker.used_variables - spec.vars.keys():
        if close := difflib.get_close_matches(name, spec.vars.keys() - variables.keys(), n=1, cutoff=0.75):
            raise (at / "vars").error(f'the recipe has no use for --var {name}; did you mean "{close[0]}"?')
    base = seed_url(next(patterns.expand(seeds[0].url))) if seeds else None
    return Plan(
        name=spec.name,
        seeds=seeds,
        kinds=kinds,
        depth=spec.depth,
        max_pages=spec.max_pages,
        strict=spec.strict,
        sitemap=spec.sitemap,
        since=spec.since,
        detect=any(kind.detect for kind in kinds),
        follow=spec.follow,
        hosts=hosts.rules,
        setup=RecipeSetup(steps, hosts, names, base) if steps else None,
        env_names=list(checker.env_names),
    )


def compile_selector(selector: Any) -> Callable[[Received], Any]:
    field = Field(SelectorSpec.model_validate(selector), Place(Source("{}", "plan")) / "value")
    return lambda response: field.read(Scope(response, response, {}, []))


def _variables(spec: RecipeSpec, given: Mapping[str, str], at: Place) -> dict[str, Any]:
    """A --var is text, unless its default shows it to be a number, a boolean or a list."""
    values = {name: default for name, default in spec.vars.items() if default is not None}
    for name, text in given.items():
        default = values.get(name)
        values[name] = text
        if isinstance(default, bool):
            values[name] = {"true": True, "false": False}.get(text.lower(), text)
        elif isinstance(default, int | float) and re.fullmatch(r"-?(?:0|[1-9]\d{0,99})(\.\d+)?", text):
            values[name] = float(text) if "." in text else int(text)
        elif isinstance(default, list):
            values[name] = text.split(",")
    for name in sorted(spec.vars.keys() - values.keys()):
        raise (at / "vars" / name).error(f'the variable "{name}" has no default; pass --var {name}=VALUE')
    return values


def _seeds(spec: RecipeSpec, at: Place, names: Names, checker: Checker) -> list[Seed]:
    seeds = []
    for index, seed in enumerate(spec.seeds):
        where = (at / index).collecting()
        template, context = Template(seed.url.strip(), where), compile_tree(seed.context, where / "context")
        checker.check(where.references)
        try:
            # The crawl refuses to start without the environment that a seed names, so none is lost here.
            with suppress(Missing):
                for url in template.urls(names):
                    seed_url(next(patterns.expand(url)))
                    seeds.append(Seed(url, context(names)))
        except UsageError as error:
            raise where.error(str(error)) from None
    return seeds


def _steps(spec: RecipeSpec, at: Place, checker: Checker, *, has_seed: bool) -> list[Step]:
    steps: list[Step] = []
    for name, step_spec in spec.setup.items():
        where = (at / name).collecting()
        if not _NAME.fullmatch(name):
            raise where.error(f'"{name}" cannot name a step; use letters, digits, _ and -')
        if not (steps or has_seed or step_spec.url.lower().startswith(("http://", "https://", "${"))):
            raise (where / "url").error(
                "with no seeds in the recipe, the first setup step needs an absolute URL"
            )
        steps.append(Step(name, step_spec, where))
        checker.check(where.references)
        checker.steps[name] = dict.fromkeys(step_spec.fields)
    return steps


def _kind(name: str, recipe: RecipeSpec, at: Place, names: Names, checker: Checker, hosts: Hosts) -> PageKind:
    spec = recipe.pages[name]
    page = RecipeHandler(PAGE, spec, at.collecting(), names)
    interfaces = []
    for label, interface in spec.interfaces.items():
        where = at / "interfaces" / label
        if label in RESERVED:
            raise where.error(
                f'"{label}" has a meaning of its own in ${{…}}; give the interface another name'
            )
        if not _NAME.fullmatch(label):
            raise where.error(f'"{label}" cannot name an interface; use letters, digits, _ and -')
        interfaces.append(Interface(label, interface, where, names))
    _check_link_kinds(spec, recipe, at)
    _check_rendering(spec, at)

    where = (at / "key").collecting()
    key = Template(spec.key, where) if spec.key else None
    if key and not key.references:
        raise where.error(f"this key is the same for every page; did you mean ${{page.{spec.key}}}?")
    listing = (at / "files").collecting()
    files = [Field(each.model_copy(update={"all": True}), listing / n) for n, each in enumerate(spec.files)]
    has_rows = {label for label, part in {PAGE: spec, **spec.interfaces}.items() if part.rows}
    check_kind(checker, page, interfaces, has_rows, [*where.references, *listing.references])
    handlers = in_order(page, interfaces, at / "interfaces")
    conditions = [ref for one in interfaces for ref in one.asking_references if "when" in ref.place.path]
    asked = [
        *((ref.root, ref.path) for ref in conditions),
        *((one.each, one.each_path) for one in interfaces),
    ]
    for handler in handlers:
        handler.optional = {path[0] for root, path in asked if root == handler.name and path}
        fields = spec.interfaces.get(handler.name, spec).fields.items()
        handler.optional |= {
            key for key, one in fields if "required" in one.model_fields_set and not one.required
        }
    hosts.add(url for handler in handlers for url in handler.urls)

    pattern = compile_regex(with_variables(spec.match, at / "match"), at / "match")
    return PageKind(
        name,
        lambda url: pattern.search(url) is not None,
        handlers,
        fetch=spec.fetch,
        rate=spec.rate,
        priority=spec.priority,
        key=_key(key, page) if key else None,
        render=spec.render,
        click=spec.click,
        detect=recipe.detect if spec.detect is None else spec.detect,
        trusts_detection=bool(spec.detect),
        files=_files(files, page) if files else None,
    )


def _check_rendering(spec: KindSpec, at: Place) -> None:
    if spec.render and not spec.fetch:
        raise (at / "render").error("a page that is not fetched cannot be rendered")
    if spec.click and not spec.render:
        raise (at / "click").error("only a browser clicks; add render: true")
    for problem in filter(None, map(selector_problem, spec.click)):
        raise (at / "click").error(f"click takes auto, never or CSS selectors: {problem}")


def _check_link_kinds(spec: KindSpec, recipe: RecipeSpec, at: Place) -> None:
    parts = [(at, spec), *((at / "interfaces" / name, part) for name, part in spec.interfaces.items())]
    for where, part in parts:
        for index, link in enumerate(part.links):
            if link.kind and link.kind not in recipe.pages:
                message = f'no page kind "{link.kind}"{suggestion(link.kind, recipe.pages)}'
                raise (where / "links" / index / "kind").error(message)


def _key(template: Template, handler: RecipeHandler) -> Callable[[Received], str | None]:
    def key(page: Received) -> str | None:
        try:
            return as_text(template.value(handler.progress(page).names))
        except Missing:
            return None

    return key


def _files(fields: list[Field], handler: RecipeHandler) -> Callable[[Received], list[str]]:
    def files(page: Received) -> list[str]:
        scope = Scope(page, page, handler.progress(page).names, [])
        return [url for field in fields for url in field.read(scope) if url and isinstance(url, str)]

    return files
