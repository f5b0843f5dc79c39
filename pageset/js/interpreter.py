"""Functions, classes and member access: what completes the evaluator."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

from tree_sitter import Node

from pageset.js.arrays import ARRAY_METHODS, ITERATOR, Collection
from pageset.js.builtins import FUNCTION_METHODS, OBJECT_METHODS
from pageset.js.bundles import IN_COMPONENTS
from pageset.js.expressions import Expressions
from pageset.js.frameworks import call_foreign
from pageset.js.machine import TOTAL_STEPS
from pageset.js.promises import Promise
from pageset.js.source import Unit
from pageset.js.strings import string_member
from pageset.js.syntax import has_token, is_async, parts, text_of
from pageset.js.urls import Params
from pageset.js.values import (
    UNDEFINED,
    UNKNOWN,
    Args,
    Arr,
    Func,
    Getter,
    Native,
    Obj,
    Scope,
    Unknown,
    Value,
    is_absent,
    is_function,
    is_text,
    is_unknown,
    unknown_from,
)

MAX_CALL_DEPTH = 28
MAX_RECURSION = 6
# What core-js spends around the polyfills that are skipped is not charged to the site.
_STEPS_PER_POLYFILL = 400


class Interpreter(Expressions):
    #: Gives the exports of a module, by its specifier.
    load_module: Callable[[str], Value] = staticmethod(Unknown)
    #: How many more of the script's own functions are entered; any further one gives an unknown.
    calls_left = math.inf
    _stack: tuple[int, ...] = ()

    def module(self, specifier: str) -> Value:
        return self.load_module(specifier)

    def run_unit(self, unit: Unit, scope: Scope) -> Value:
        """Evaluate a script's top level."""
        if unit.script.root is None:
            self.problems[unit.url or unit.name] = unit.script.problem or ""
            return UNKNOWN
        self.steps -= min(_STEPS_PER_POLYFILL * len(unit.script.bundled.polyfills_at), TOTAL_STEPS)
        if framework := unit.script.bundled.framework:
            self.problems.setdefault(unit.url or unit.name, IN_COMPONENTS.format(framework))
        outer, self.unit = self.unit, unit
        try:
            return self.run_body(unit.script.root, scope)
        finally:
            self.unit = outer

    def member(self, target: Value, key: str) -> Value:
        if type(target) is Unknown:
            return Unknown(key if not key.isdigit() else target.name, target.absent, target.replies)
        if target is None:
            return Unknown(key, absent=True)
        if not isinstance(target, Obj):
            return string_member(self, target, key)
        if isinstance(target, Arr) and key in ARRAY_METHODS and key not in target.props:
            return ARRAY_METHODS[key]
        if key == ITERATOR and isinstance(target, Params | Collection):
            return ARRAY_METHODS[key]
        value = target.get(self, key)
        if type(value) is Getter:
            return self.call(value.function, target)
        if type(value) is Unknown:
            if is_function(target) and key in FUNCTION_METHODS:
                return FUNCTION_METHODS[key]
            return OBJECT_METHODS.get(key, value)
        return value

    def elements(self, value: Value) -> list[Value]:
        if isinstance(value, Arr):
            items = list(value.items(self))
        elif isinstance(value, Params | Collection):
            items = value.entries(self)
        elif is_text(value) and not is_unknown(value):
            items = self.elements(self.lift(list, value))
        else:
            items = [] if self.is_nullish(value) else [unknown_from(value)]
        self.spend(len(items))
        return items

    def _call_expression(self, node: Node, scope: Scope) -> Value:
        callee, this = node.child_by_field_name("function"), UNDEFINED
        arguments = node.child_by_field_name("arguments")
        if callee is None or arguments is None or arguments.type != "arguments":
            return UNKNOWN
        if callee.type == "super":
            parent, this = scope.holder("super").get("super"), self._this(node, scope)
            return self.construct(parent, self.spread(parts(arguments), scope), this)
        if callee.type == "identifier" and callee.text == b"await":
            self.unit.script.awaits.add(node.start_byte)
            return self._sequence_expression(arguments, scope)
        if callee.type == "import":
            return Promise.of(self, self.module(self.key(self._sequence_expression(arguments, scope)) or ""))
        if callee.type in ("member_expression", "subscript_expression"):
            this, key = self.reference(callee, scope)
            function = UNKNOWN if key is None else self.member(this, key)
            if callee.children[0].type == "super":
                this = self._this(node, scope)
        else:
            function = self.evaluate(callee, scope)
        if self.is_nullish(function) and "?." in text_of(callee)[-60:] + text_of(node.children[1])[:2]:
            return UNDEFINED
        args = self.spread(parts(arguments), scope)
        self.site, caller = node, self.caller
        if isinstance(function, Func) and any(is_text(arg) or type(arg) is Obj for arg in args):
            self.caller = self.unit, node
        result = self.call(function, this, args)
        self.caller = caller
        return result

    def _new_expression(self, node: Node, scope: Scope) -> Value:
        function = self.field(node, "constructor", scope)
        args = self.spread(parts(node.child_by_field_name("arguments")), scope)
        self.site = node
        return self.construct(function, args)

    def _class(self, node: Node, scope: Scope) -> Value:
        heritage = next((part for part in parts(node) if part.type == "class_heritage"), None)
        parent = self._sequence_expression(heritage, scope) if heritage else None
        inner = Scope({"super": parent}, scope)
        made, prototype = Func(None, inner, self.unit), Obj()
        inner.names.update({"this": made, text_of(node.child_by_field_name("name")): made})
        if isinstance(parent, Func):
            inherited = parent.get(self, "prototype")
            made.proto, prototype.proto = parent, inherited if isinstance(inherited, Obj) else None
        made.props["prototype"], prototype.props["constructor"] = prototype, made
        for part in parts(node.child_by_field_name("body")):
            self.spend()
            static = has_token(part, "static")
            if (
                part.type == "method_definition"
                and text_of(part.child_by_field_name("name")) == "constructor"
            ):
                made.node = part
            elif part.type == "method_definition":
                self.define_method(made if static else prototype, part, inner)
            elif part.type == "field_definition":
                name = self.property_name(part.child_by_field_name("property"), inner)
                if static:
                    made.props[name] = self.field(part, "value", inner)
                else:
                    made.fields.append((name, part.child_by_field_name("value")))
        return made

    _class_declaration = _class

    def construct(self, function: Value, args: Iterable[Value] = (), this: Obj | None = None) -> Value:
        self.spend()
        if not isinstance(function, Func):
            return this or self.call(function, UNDEFINED, args)
        prototype = function.get(self, "prototype")
        this = this or Obj()
        if this.proto is None and isinstance(prototype, Obj) and prototype is not this:
            this.proto = prototype
        if function.node is None:
            self.construct(function.proto, args, this)
        outer, self.unit = self.unit, function.unit
        try:
            for name, value in function.fields:
                this.props[name] = self.evaluate(value, Scope({"this": this}, function.scope))
        finally:
            self.unit = outer
        result = self.call(function, this, args)
        return result if isinstance(result, Obj) else this

    def call(self, function: Value, this: Value, args: Iterable[Value] = ()) -> Value:
        self.spend()
        if isinstance(function, Func) and function.model:
            function = function.model
        if isinstance(function, Native):
            return function.call(self, this, Args(args))
        if not isinstance(function, Func):
            return call_foreign(self, function, this, Args(args))
        node = function.node
        bundled = function.unit.script.bundled
        if node is None or node.start_byte in bundled.polyfills_at:
            return UNDEFINED
        if node.start_byte == bundled.jquery_at:
            return self.models.get("jQuery", UNKNOWN)
        # Recursion over unknown data would take every branch at every level.
        repeats = 2 if self.in_doubt else MAX_RECURSION
        self.calls_left -= 1
        if len(self._stack) >= MAX_CALL_DEPTH or self._stack.count(node.id) >= repeats or self.calls_left < 0:
            return UNKNOWN
        outer, moment = (self.unit, self._stack, self.maybe_returned, self.maybe_left), self.moment
        self.unit, self._stack, self.maybe_returned = function.unit, (*self._stack, node.id), []
        try:
            result = self._invoke(node, function, this, Arr(args))
        finally:
            self.unit, self._stack, self.maybe_returned, self.maybe_left = outer
        is_generator = node.type.startswith("generator")
        if not (is_generator or is_async(node)):
            return result
        # The caller does not wait for what the function awaited.
        promise, self.moment = Promise.of(self, result), moment
        return _finished_generator(promise) if is_generator else promise

    def _invoke(self, node: Node, function: Func, this: Value, args: Arr) -> Value:
        scope = Scope({}, function.scope)
        if node.type != "arrow_function":
            scope.names.update(this=self.window if is_absent(this) else this, arguments=args)
        if single := node.child_by_field_name("parameter"):
            self.bind(single, args.get(self, "0"), scope, declare=True)
        else:
            self.bind(node.child_by_field_name("parameters"), args, scope, declare=True)
        body = node.child_by_field_name("body")
        if body is None or body.type != "statement_block":
            return self.evaluate(body, scope)
        jump = self.run_body(body, scope)
        result = jump.value if jump and jump.kind == "return" else UNDEFINED
        for early in self.maybe_returned:
            if not is_absent(early):
                result = self.either(result, early)
        return result


def _finished_generator(result: Promise) -> Value:
    """A generator is evaluated at once, so its first step is its last."""
    return Obj({"next": Native(lambda m, this, args: Obj({"done": True, "value": result}))})
