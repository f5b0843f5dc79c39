"""Expressions and patterns."""

from __future__ import annotations

import sys
from functools import cache, partial

from tree_sitter import Node

from pageset.js.operators import binary, unary
from pageset.js.promises import awaited
from pageset.js.statements import Statements
from pageset.js.strings import Pattern
from pageset.js.syntax import (
    NOT_DATA,
    data_of,
    has_token,
    json_data,
    key_of,
    kind_name,
    parts,
    text_of,
    unescape,
)
from pageset.js.values import (
    UNDEFINED,
    UNKNOWN,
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
    unknown_from,
)

_LOGICAL = ("&&", "||", "??")
_MEMBERS = ("member_expression", "subscript_expression")


def _ends_chain(node: Node) -> bool:
    """Whether this is the whole of a chain such as `a(b).c()`."""
    links, parent = (*_MEMBERS, "call_expression"), node.parent
    return node.type in links and not (
        parent and parent.type in links and parent.start_byte == node.start_byte
    )


@cache
def _method_name(kind: int) -> str:
    return sys.intern(f"_{kind_name(kind)}")


class Expressions(Statements):
    def evaluate(self, node: Node | None, scope: Scope) -> Value:
        if node is None:
            return UNDEFINED
        self.spend()
        script = self.unit.script
        if script.slots and (index := script.slots.get(node.byte_range)) is not None:
            return self.lift(lambda page, at: page.slots[at][index], self.tape.page, self.unit.position)
        method = getattr(self, _method_name(node.kind_id), None)
        value = method(node, scope) if method else UNKNOWN
        if script.awaits and node.start_byte in script.awaits and _ends_chain(node):
            return awaited(self, value)
        return value

    def field(self, node: Node, name: str, scope: Scope) -> Value:
        return self.evaluate(node.child_by_field_name(name), scope)

    def _string(self, node: Node, scope: Scope) -> Value:
        return data_of(node)

    _number = _true = _false = _null = _string

    def _undefined(self, node: Node, scope: Scope) -> Value:
        return UNDEFINED

    def _regex(self, node: Node, scope: Scope) -> Value:
        return Pattern(
            text_of(node.child_by_field_name("pattern")), text_of(node.child_by_field_name("flags"))
        )

    def _template_string(self, node: Node, scope: Scope) -> Value:
        pieces = [
            self._sequence_expression(part, scope)
            if part.type == "template_substitution"
            else unescape(text_of(part))
            for part in node.named_children
        ]
        return self.join("", pieces)

    def _identifier(self, node: Node, scope: Scope) -> Value:
        name = text_of(node)
        names = scope.holder(name)
        value = self.member(self.window, name) if names is self.window.props else names[name]
        return Unknown(name, absent=True) if value is UNDEFINED else value

    _shorthand_property_identifier = _identifier

    def _this(self, node: Node, scope: Scope) -> Value:
        return scope.holder("this").get("this", self.window)

    def _meta_property(self, node: Node, scope: Scope) -> Value:
        return Obj({"url": self.unit.url or UNKNOWN})

    def _sequence_expression(self, node: Node, scope: Scope) -> Value:
        value = UNDEFINED
        for part in parts(node):
            value = self.evaluate(part, scope)
        return value

    _parenthesized_expression = _expression_statement = _computed_property_name = _sequence_expression

    def _await_expression(self, node: Node, scope: Scope) -> Value:
        return awaited(self, self._sequence_expression(node, scope))

    # Transpilers turn async functions into generators that yield their promises.
    _yield_expression = _await_expression

    def spread(self, nodes: list[Node], scope: Scope) -> list[Value]:
        values: list[Value] = []
        for node in nodes:
            if node.type == "spread_element":
                values += self.elements(self._sequence_expression(node, scope))
            else:
                values.append(self.evaluate(node, scope))
        return values

    def _large_json(self, node: Node) -> Value:
        if node.end_byte - node.start_byte < 400 or (data := json_data(text_of(node))) is NOT_DATA:
            return None
        return self.lift(lambda: data)

    def _array(self, node: Node, scope: Scope) -> Value:
        if large := self._large_json(node):
            return large
        items: list[Value] = []
        previous = ""
        for child in node.children:
            if child.type == "," and previous in (",", "["):
                items.append(UNDEFINED)
            elif child.is_named and not child.is_extra:
                items += self.spread([child], scope)
            previous = previous if child.is_extra else child.type
        return Arr(items)

    def property_name(self, node: Node | None, scope: Scope) -> str:
        if node is not None and node.type != "computed_property_name":
            return key_of(node)
        return self.key(self.evaluate(node, scope)) or UNKNOWN.hole()

    def define_method(self, target: Obj, node: Node, scope: Scope) -> None:
        if not has_token(node, "set"):
            function = Func(node, scope, self.unit)
            name = self.property_name(node.child_by_field_name("name"), scope)
            target.props[name] = Getter(function) if has_token(node, "get") else function

    def _object(self, node: Node, scope: Scope) -> Value:
        if large := self._large_json(node):
            return large
        result = Obj()
        for part in parts(node):
            if part.type == "pair":
                name = self.property_name(part.child_by_field_name("key"), scope)
                result.props[name] = self.field(part, "value", scope)
            elif part.type == "method_definition":
                self.spend()
                self.define_method(result, part, scope)
            elif part.type != "spread_element":
                result.props[text_of(part)] = self.evaluate(part, scope)
            elif isinstance(source := self._sequence_expression(part, scope), Obj):
                result.props.update({name: self.member(source, name) for name in source.names(self)})
            elif type(source) is Unknown and not source.absent:
                result.props[source.hole()] = source
        return result

    def _arrow_function(self, node: Node, scope: Scope) -> Value:
        name = node.child_by_field_name("name")
        function = Func(node, Scope({}, scope) if name else scope, self.unit)
        if name:
            function.scope.names[text_of(name)] = function
        return function

    _function_expression = _generator_function = _arrow_function

    def reference(self, node: Node, scope: Scope) -> tuple[Value, str | None]:
        """The object and property that a member expression names."""
        owner = node.child_by_field_name("object")
        if owner and owner.type == "super":
            target = self.member(scope.holder("super").get("super", UNKNOWN), "prototype")
        else:
            target = self.evaluate(owner, scope)
        if node.type == "member_expression":
            return target, text_of(node.child_by_field_name("property"))
        return target, self.key(self.field(node, "index", scope))

    def _member_expression(self, node: Node, scope: Scope) -> Value:
        target, key = self.reference(node, scope)
        return unknown_from(target) if key is None else self.member(target, key)

    _subscript_expression = _member_expression

    def _unary_expression(self, node: Node, scope: Scope) -> Value:
        name, argument = node.children[0].type, node.child_by_field_name("argument")
        if name != "delete":
            return unary(self, name, self.evaluate(argument, scope))
        if argument and argument.type in _MEMBERS:
            target, key = self.reference(argument, scope)
            if type(target) is Obj and key:
                target.set(self, key, UNDEFINED)
        return True

    def _logical(self, name: str, left: Value, right: Node | None, scope: Scope) -> Value:
        truth = self.truth(left)
        if name == "??" and (truth is not None or type(left) is not Unknown):
            truth = not self.is_nullish(left)
        if truth is None:
            other = self.fork(partial(self.evaluate, right, scope), lambda: None)[0]
            if name == "&&" and self.truth(other) is False:
                return other
            # A default that holds values would be a guess; an empty one only gives holes.
            return left if isinstance(other, Arr) and other.items(self) else self.either(left, other)
        return self.evaluate(right, scope) if truth == (name == "&&") else left

    def _binary_expression(self, node: Node, scope: Scope) -> Value:
        # A long concatenation leans left; walking it in a loop keeps the stack short.
        chain = [node]
        while (first := chain[-1].child_by_field_name("left")) and first.type == "binary_expression":
            chain.append(first)
        value = self.evaluate(first, scope)
        for link in reversed(chain):
            name, right = text_of(link.child_by_field_name("operator")), link.child_by_field_name("right")
            if name in _LOGICAL:
                value = self._logical(name, value, right, scope)
            else:
                value = binary(self, name, value, self.evaluate(right, scope))
        return value

    def _ternary_expression(self, node: Node, scope: Scope) -> Value:
        truth = self.truth(self.field(node, "condition", scope))
        if truth is None:
            ways = (partial(self.field, node, way, scope) for way in ("consequence", "alternative"))
            return self.either(*self.fork(*ways))
        return self.field(node, "consequence" if truth else "alternative", scope)

    def _assignment_expression(self, node: Node, scope: Scope) -> Value:
        left = node.child_by_field_name("left")
        if left and left.type in _MEMBERS:
            target, key = self.reference(left, scope)
            value = self.field(node, "right", scope)
            self.site = node
            self._assign(target, key, value)
        else:
            value = self.field(node, "right", scope)
            self.bind(left, value, scope, declare=False)
        return value

    def _augmented_assignment_expression(self, node: Node, scope: Scope) -> Value:
        name, left = text_of(node.child_by_field_name("operator"))[:-1], node.child_by_field_name("left")
        old, right = self.evaluate(left, scope), node.child_by_field_name("right")
        if name in _LOGICAL:
            value = self._logical(name, old, right, scope)
        else:
            value = binary(self, name, old, self.evaluate(right, scope))
        self.bind(left, value, scope, declare=False)
        return value

    def _update_expression(self, node: Node, scope: Scope) -> Value:
        argument = node.child_by_field_name("argument")
        old = self.evaluate(argument, scope)
        new = binary(self, "-", old, -1 if has_token(node, "++") else 1)
        self.bind(argument, new, scope, declare=False)
        return old if node.children[0].is_named else new

    def _assign(self, target: Value, key: str | None, value: Value) -> None:
        if isinstance(target, Obj) and key is not None:
            target.set(self, key, value)
        elif key and key.startswith("on") and is_function(value):
            self.on_event(key[2:] + " event" if key == "onload" else key[2:], value, target, [UNKNOWN])

    def bind(self, pattern: Node | None, value: Value, scope: Scope, declare: bool) -> None:
        if pattern is None:
            return
        kind = pattern.type
        if kind in ("identifier", "shorthand_property_identifier_pattern"):
            name = text_of(pattern)
            names = scope.names if declare else scope.holder(name)
            if names is self.window.props:
                self.window.set(self, name, value)
            elif declare:
                names[name] = value
            else:
                self.write(names, name, value)
        elif kind in _MEMBERS:
            self._assign(*self.reference(pattern, scope), value)
        elif kind in ("assignment_pattern", "object_assignment_pattern"):
            value = self.field(pattern, "right", scope) if is_absent(value) else value
            self.bind(pattern.child_by_field_name("left"), value, scope, declare)
        elif kind == "object_pattern":
            self._bind_members(pattern, value, scope, declare)
        elif kind in ("array_pattern", "formal_parameters"):
            index = 0
            if isinstance(value, Obj) and not isinstance(value, Arr | Native):
                value = Arr(self.elements(value))
            for child in pattern.children:
                if child.type == ",":
                    index += 1
                elif child.type == "rest_pattern":
                    self.bind(child.named_child(0), Arr(self.elements(value)[index:]), scope, declare)
                elif child.is_named and not child.is_extra:
                    self.bind(child, self.member(value, str(index)), scope, declare)

    def _bind_members(self, pattern: Node, value: Value, scope: Scope, declare: bool) -> None:
        taken = set()
        for part in parts(pattern):
            if part.type == "rest_pattern":
                rest = value
                if isinstance(value, Obj):
                    rest = Obj(
                        {name: self.member(value, name) for name in value.names(self) if name not in taken}
                    )
                self.bind(part.named_child(0), rest, scope, declare)
                continue
            named = part.child_by_field_name("key") or part.child_by_field_name("left") or part
            taken.add(name := self.property_name(named, scope))
            self.bind(part.child_by_field_name("value") or part, self.member(value, name), scope, declare)
