"""Statements, declarations and modules."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tree_sitter import Node

from pageset.js.machine import Jump, Machine
from pageset.js.operators import equal
from pageset.js.syntax import has_token, key_of, parts, text_of
from pageset.js.values import (
    UNDEFINED,
    UNKNOWN,
    Arr,
    Func,
    Obj,
    Scope,
    Unknown,
    Value,
    is_absent,
    unknown_from,
)

MAX_TURNS = 1_000
_DECLARED_FUNCTIONS = ("function_declaration", "generator_function_declaration")
_NAMES = ("identifier", "shorthand_property_identifier_pattern")
_HOLDS_STATEMENTS = (
    "_statement",
    "_clause",
    "statement_block",
    "switch_body",
    "switch_case",
    "switch_default",
)


def declared_names(pattern: Node | None) -> list[str]:
    if pattern is None:
        return []
    if pattern.type in _NAMES:
        return [text_of(pattern)]
    for field in ("name", "left", "value"):
        if inner := pattern.child_by_field_name(field):
            return declared_names(inner)
    return [name for part in parts(pattern) for name in declared_names(part)]


def _hoisted(body: Node) -> list[str]:
    names, stack = [], parts(body)
    while stack:
        node = stack.pop()
        if node.type == "variable_declaration" or node.type in _DECLARED_FUNCTIONS:
            names += declared_names(node)
        elif node.type != "expression_statement" and node.type.endswith(_HOLDS_STATEMENTS):
            stack += parts(node)
            if node.type == "for_in_statement" and has_token(node, "var"):
                names += declared_names(node.child_by_field_name("left"))
    return names


class Statements(Machine):
    def evaluate(self, node: Node | None, scope: Scope) -> Value:
        raise NotImplementedError

    def bind(self, pattern: Node | None, value: Value, scope: Scope, declare: bool) -> None:
        raise NotImplementedError

    def module(self, specifier: str) -> Value:
        raise NotImplementedError

    def run_body(self, body: Node, scope: Scope) -> Jump | None:
        """Run a script or the body of a function."""
        cache = self.unit.script.hoisted
        if body.id not in cache:
            cache[body.id] = _hoisted(body)
        self.spend(len(cache[body.id]) // 8)
        for name in cache[body.id]:
            if name not in scope.names:
                scope.names[name] = Unknown(name, absent=True)
        return self._sequence(parts(body), scope)

    def _sequence(self, statements: list[Node], scope: Scope) -> Jump | None:
        self.spend(len(statements) // 8)
        for node in statements:
            declared = node.child_by_field_name("declaration") if node.type == "export_statement" else node
            if declared and declared.type in _DECLARED_FUNCTIONS:
                name = declared.child_by_field_name("name")
                self.bind(name, Func(declared, scope, self.unit), scope, declare=False)
        for node in statements:
            if jump := self.run(node, scope):
                return jump
        return None

    def run(self, node: Node | None, scope: Scope) -> Jump | None:
        self.spend()
        method = getattr(self, "_run_" + node.type, None) if node else None
        jump: Jump | None = method(node, scope) if method else None
        return jump

    def _run_expression_statement(self, node: Node, scope: Scope) -> None:
        self.evaluate(node.named_child(0), scope)

    def _run_statement_block(self, node: Node, scope: Scope) -> Jump | None:
        return self._sequence(parts(node), Scope({}, scope))

    def _run_else_clause(self, node: Node, scope: Scope) -> Jump | None:
        return self._sequence(parts(node), scope)

    def _run_variable_declaration(self, node: Node, scope: Scope) -> None:
        lexical = node.type == "lexical_declaration"
        for declarator in parts(node):
            name, value = declarator.child_by_field_name("name"), declarator.child_by_field_name("value")
            if value or lexical:
                self.bind(name, self.evaluate(value, scope), scope, declare=lexical)

    _run_lexical_declaration = _run_variable_declaration

    def _run_class_declaration(self, node: Node, scope: Scope) -> None:
        self.bind(node.child_by_field_name("name"), self.evaluate(node, scope), scope, declare=True)

    def _run_return_statement(self, node: Node, scope: Scope) -> Jump:
        return Jump("return", self.evaluate(next(iter(parts(node)), None), scope))

    def _run_throw_statement(self, node: Node, scope: Scope) -> Jump:
        return Jump("throw")

    def _run_break_statement(self, node: Node, scope: Scope) -> Jump:
        return Jump(node.type.removesuffix("_statement"), text_of(node.child_by_field_name("label")))

    _run_continue_statement = _run_break_statement

    def _run_labeled_statement(self, node: Node, scope: Scope) -> Jump | None:
        jump = self.run(node.child_by_field_name("body"), scope)
        ours = jump and jump.kind == "break" and jump.value == text_of(node.child_by_field_name("label"))
        return None if ours else jump

    def _run_try_statement(self, node: Node, scope: Scope) -> Jump | None:
        jump = self.run(node.child_by_field_name("body"), scope)
        if jump and jump.kind == "throw" and (handler := node.child_by_field_name("handler")):
            caught = Scope(
                dict.fromkeys(declared_names(handler.child_by_field_name("parameter")), UNKNOWN), scope
            )
            jump = self.run(handler.child_by_field_name("body"), caught)
        finalizer = node.child_by_field_name("finalizer")
        return (self.run(finalizer.child_by_field_name("body"), scope) if finalizer else None) or jump

    def _either_way(self, *ways: Callable[[], Jump | None]) -> Jump | None:
        jumps: list[Jump | None] = self.fork(*ways)
        taken = [jump for jump in jumps if jump]
        certain = taken.pop() if len(taken) == len(jumps) else None
        self.maybe_returned += [jump.value for jump in taken if jump.kind == "return"]
        self.maybe_left += any(jump.kind in ("return", "break") for jump in taken)
        return certain

    def _run_if_statement(self, node: Node, scope: Scope) -> Jump | None:
        truth = self.truth(self.evaluate(node.child_by_field_name("condition"), scope))
        yes, no = node.child_by_field_name("consequence"), node.child_by_field_name("alternative")
        if truth is None:
            return self._either_way(partial(self.run, yes, scope), partial(self.run, no, scope))
        return self.run(yes if truth else no, scope)

    def _run_switch_statement(self, node: Node, scope: Scope) -> Jump | None:
        value = self.evaluate(node.child_by_field_name("value"), scope)
        cases, inner = parts(node.child_by_field_name("body")), Scope({}, scope)

        def enter(start: int) -> Jump | None:
            for case in cases[start:]:
                if jump := self._sequence(case.children_by_field_name("body"), inner):
                    return None if jump.kind == "break" and not jump.value else jump
            return None

        default = next((i for i, case in enumerate(cases) if case.type == "switch_default"), len(cases))
        possible = []
        for index, case in enumerate(cases):
            if index != default:
                same = self.truth(equal(self, value, self.evaluate(case.child_by_field_name("value"), inner)))
                if same:
                    return enter(index)
                if same is None:
                    possible.append(partial(enter, index))
        return self._either_way(*possible, partial(enter, default)) if possible else enter(default)

    def _run_for_statement(self, node: Node, scope: Scope) -> Jump | None:
        scope = Scope({}, scope)
        start, test = node.child_by_field_name("initializer"), node.child_by_field_name("condition")
        if start and start.type.endswith("declaration"):
            self.run(start, scope)
        else:
            self.evaluate(start, scope)
        body, endless = node.child_by_field_name("body"), test is None or test.type == "empty_statement"
        for turn in range(MAX_TURNS):
            forced = endless or (turn == 0 and node.type == "do_statement")
            truth = forced or self.truth(self.evaluate(test, scope))
            if truth is None:
                if turn == 0:
                    scope.names.update({name: Unknown(name) for name in scope.names})
                self.fork(partial(self.run, body, scope), lambda: None)
            if not truth:
                return None
            left_before = self.maybe_left
            jump = self.run(body, scope)
            if jump and jump.kind != "continue":
                return None if jump.kind == "break" and not jump.value else jump
            if self.maybe_left > left_before:
                return None
            scope = Scope(dict(scope.names), scope.parent)  # closures keep their own turn's `let`
            self.evaluate(node.child_by_field_name("increment"), scope)
        self.report(f"a loop in it has more than {MAX_TURNS:,} turns")
        return None

    _run_while_statement = _run_do_statement = _run_for_statement

    def _run_for_in_statement(self, node: Node, scope: Scope) -> Jump | None:
        source = self.evaluate(node.child_by_field_name("right"), scope)
        if has_token(node, "of"):
            items = self.elements(source)
        elif isinstance(source, Obj):
            items = list(source.names(self))
        else:
            items = [] if source is None or is_absent(source) else [unknown_from(source)]
        lexical = has_token(node, "let") or has_token(node, "const")
        for item in items:
            inner = Scope({}, scope)
            self.bind(node.child_by_field_name("left"), item, inner, declare=lexical)
            jump = self.run(node.child_by_field_name("body"), inner)
            if jump and jump.kind != "continue":
                return None if jump.kind == "break" and not jump.value else jump
        return None

    def _run_import_statement(self, node: Node, scope: Scope) -> None:
        source = node.child_by_field_name("source")
        exports = self.module(key_of(source)) if source else UNKNOWN
        for item in (
            item for clause in parts(node) if clause.type == "import_clause" for item in parts(clause)
        ):
            if item.type == "identifier":
                scope.names[text_of(item)] = self.member(exports, "default")
            elif item.type == "namespace_import":
                scope.names[text_of(item.named_child(0))] = exports
            else:
                for names in map(parts, parts(item)):
                    scope.names[text_of(names[-1])] = self.member(exports, key_of(names[0]))

    def _run_export_statement(self, node: Node, scope: Scope) -> None:
        exports = scope.holder("*exports").get("*exports", Obj()).props
        declaration, source = node.child_by_field_name("declaration"), node.child_by_field_name("source")
        origin = self.module(key_of(source)) if source else Obj(scope.names)
        if value := node.child_by_field_name("value"):
            exports["default"] = self.evaluate(value, scope)
        elif declaration:
            self.run(declaration, scope)
            for name in declared_names(declaration):
                exports["default" if has_token(node, "default") else name] = scope.names.get(name, UNDEFINED)
        elif clause := next((part for part in parts(node) if part.type == "export_clause"), None):
            for specifier in parts(clause):
                name, *_, alias = [text_of(token) for token in specifier.children] * 2
                exports[alias] = self.member(origin, name)
        elif isinstance(origin, Obj) and not isinstance(origin, Arr):
            exports.update(origin.props)
