"""Checks what a recipe's `${…}` name, and orders a kind's interfaces by what they need."""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from pageset.model.job import PAGE
from pageset.recipes.handlers import Interface, RecipeHandler
from pageset.recipes.source import Place, Reference, suggestion

RESERVED = (PAGE, "row", "context", "setup", "vars", "env")

#: For each root, the names under it; None where any may be.
Known = Mapping[str, "Known | None"]


class Checker:
    """Knows the names that are the same all over a recipe, and notes which of them are used."""

    def __init__(self, variables: Iterable[str]) -> None:
        self.steps: dict[str, Known] = {}
        self._common: Known = {"vars": dict.fromkeys(variables), "env": None, "setup": self.steps}
        self.env_names: dict[str, None] = {}
        self.used_variables: set[str] = set()

    def check(self, references: Iterable[Reference], local: Known | None = None) -> None:
        known = {**(local or {}), **self._common}
        for reference in references:
            root, path, at = reference.root, reference.path, reference.place
            if root not in known:
                if root == "row":
                    raise at.error(
                        f'{reference} has no row here; that takes "each", or "rows" for fields and links'
                    )
                raise at.error(f'unknown name "{root}" in {reference}{suggestion(root, known)}')
            if root in self._common and len(path) < (2 if root == "setup" else 1):
                example = "setup.login.token" if root == "setup" else f"{root}.NAME"
                raise at.error(f"{reference} needs a name, such as ${{{example}}}")
            under, owner = known[root], root
            for step in path:
                if under is None or step.isdecimal():
                    break
                if step not in under:
                    raise at.error(self._unknown(step, owner, under))
                under, owner = under[step], step
            if root == "env":
                self.env_names[path[0]] = None
            elif root == "vars":
                self.used_variables.add(path[0])

    def _unknown(self, name: str, owner: str, known: Known) -> str:
        hint = suggestion(name, known)
        if owner == "vars":
            hint = (
                hint
                if "did you mean" in hint
                else f'; pass --var {name}=VALUE, or give a default under "vars"'
            )
            return f'no variable "{name}"{hint}'
        if owner == "setup":
            return f'no setup step "{name}" runs before this{hint}'
        return f'no field "{name}" in {owner}{hint}'


def _fields(handler: RecipeHandler) -> Known | None:
    return dict.fromkeys(handler.fields) if handler.fields else None


def check_kind(
    checker: Checker,
    page: RecipeHandler,
    interfaces: Sequence[Interface],
    has_rows: set[str],
    key: list[Reference],
) -> None:
    known: dict[str, Known | None] = {handler.name: _fields(handler) for handler in (page, *interfaces)}
    known["context"] = None
    row: Known = {"row": None}
    for reference in page.references:
        if reference.root in known and reference.root not in (PAGE, "context"):
            raise reference.place.error(
                f"a page is read before its interfaces, so it cannot use {reference}; "
                f"move this to {reference.root}"
            )
    checker.check(page.references, {**known, **row} if PAGE in has_rows else known)
    checker.check(key, known)
    for interface in interfaces:
        checker.check(interface.asking_references, {**known, **row} if interface.each else known)
        reads_row = interface.each or interface.name in has_rows
        checker.check(interface.references, {**known, **row} if reads_row else known)


def in_order(page: RecipeHandler, interfaces: Sequence[Interface], at: Place) -> list[RecipeHandler]:
    """The handlers, each after those it needs. Each interface learns whose reply starts it."""
    handlers: dict[str, RecipeHandler] = {handler.name: handler for handler in (page, *interfaces)}
    needs: dict[str, list[str]] = {PAGE: []}
    for interface in interfaces:
        named = [reference.root for reference in interface.asking_references]
        named += [reference.root for reference in interface.references if reference.root != interface.name]
        if each := interface.each:
            where = at / interface.name / "each"
            if each not in handlers:
                raise where.error(f'no interface "{each}"{suggestion(each, handlers)}')
            if not (handlers[each].many or interface.each_path):
                raise where.error(f'"each" makes a call for each row, but {each} has no "rows"')
            fields, path = handlers[each].fields, interface.each_path
            if path and fields and not handlers[each].many and path[0] not in fields:
                raise where.error(f'no field "{path[0]}" in {each}{suggestion(path[0], fields)}')
            named.append(each)
        needs[interface.name] = [name for name in dict.fromkeys(named) if name in handlers]
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        raise (at / cycle[0]).error(
            f"interfaces wait for each other: {' needs '.join(cycle)}; get one value elsewhere"
        ) from None

    # Names in the recipe's own order as far as may be, each with all that it waits for.
    upstream: dict[str, set[str]] = {}

    def place(name: str) -> set[str]:
        if name not in upstream:
            upstream[name] = {PAGE}.union(*({need, *place(need)} for need in needs[name]))
        return upstream[name]

    for name in handlers:
        place(name)
    order = list(upstream)
    for interface in interfaces:
        named = needs[interface.name]
        last = interface.each or max(named, key=order.index, default=PAGE)
        interface.after = last
        interface.needs = [handlers[name] for name in named]
        has_all = set(named) <= {last, *upstream[last]}
        if has_all and not any(handlers[name].many and name != interface.each for name in named):
            interface.trigger = handlers[last]
    return [handlers[name] for name in order]
