"""Code that was not read: what its name says about when it runs the callbacks that it is given."""

from __future__ import annotations

import re

from pageset.js.builtins import FUNCTION_METHODS, entries
from pageset.js.dom import USER_EVENTS, Element, NodeList, find, listen
from pageset.js.machine import LOAD, UNKNOWN_TRIGGER, Machine
from pageset.js.values import (
    UNDEFINED,
    UNKNOWN,
    Args,
    Arr,
    Func,
    Native,
    Obj,
    Unknown,
    Value,
    is_function,
    is_text,
    natives,
    unknown_from,
)

_AT_LOAD = re.compile(
    r"(on|dom|doc|document)?ready|use(Layout)?Effect|on(Before)?Mount(ed)?|\$?nextTick", re.I
)
_AT_ONCE = re.compile(r"then|done|always|finally|forEach|each|map|flatMap|filter|find|some|every|reduce|sort")
_LISTENS = re.compile(r"addEventListener|\$?on|one|once|bind|live|delegate|subscribe")
_WRAPS = ("debounce", "throttle", "memoize", "useCallback")
_LOADS_MODULES = ("require", "requirejs", "define", "use")
_VUE_HOOKS = ("created", "beforeMount", "mounted")
_LIBRARIES = re.compile(
    r"(?:^|/)(?:(jquery|zepto)|(axios))(?:$|[@/]|[.\d-]*(?:\.slim|\.esm)?(?:\.min)?\.m?js)", re.I
)


def library(m: Machine, name: str) -> Value:
    """The model of the library that a module specifier names, else an unknown."""
    if "alpinejs" in name:
        return Obj({"default": m.member(m.window, "Alpine")})
    found = _LIBRARIES.search(name)
    return m.models.get("jQuery" if found[1] else "axios", UNKNOWN) if found else Unknown(name)


def call_foreign(m: Machine, function: Value, this: Value, args: Args) -> Value:
    name = function.name if type(function) is Unknown else ""
    callbacks = [arg for arg in args if is_function(arg)]
    result = Unknown(name or "value", replies=unknown_from(function, this, *args).replies)
    if name in _LOADS_MODULES:
        return _load_modules(m, name, args, callbacks, is_sea=type(this) is Unknown and this.name == "seajs")
    if name in ("Vue", "createApp") and type(args.at(0)) is Obj:
        _start_vue(m, args[0])
    elif name in ("ref", "reactive", "useRef") and args:
        return args[0] if name == "reactive" else Obj({"value" if name == "ref" else "current": args[0]})
    elif name == "useState":
        return Arr([args.at(0), UNKNOWN])
    elif name in ("createElement", "jsx", "jsxs") and isinstance(args.at(0), Func):
        m.call(args[0], UNDEFINED, [args.at(1) or Obj()])
    elif name in _WRAPS and callbacks:
        return callbacks[0]
    elif _AT_ONCE.fullmatch(name) and callbacks:
        item = Unknown(this.name if type(this) is Unknown else "item", replies=result.replies)
        if not m.is_nullish(this) or name in ("each", "forEach"):
            m.fork(lambda: m.call(callbacks[0], item, [item, item]), lambda: None)
    else:
        _defer(m, name, args, callbacks)
    return result


def _defer(m: Machine, name: str, args: Args, callbacks: list[Value]) -> None:
    if _LISTENS.fullmatch(name) and callbacks and is_text(args.at(0)):
        listen(m, UNKNOWN, args[0], callbacks[-1], whole_page=m.key(args[0]) == "DOMContentLoaded")
        return
    trigger = LOAD if _AT_LOAD.fullmatch(name) else name if USER_EVENTS.fullmatch(name) else UNKNOWN_TRIGGER
    for callback in callbacks:
        m.on_event(trigger, callback, UNKNOWN, [UNKNOWN] * 3)
    for options in (arg for arg in args if type(arg) is Obj):
        for member in options.props.values():
            m.on_event(UNKNOWN_TRIGGER, member, options, [UNKNOWN] * 3)


def _load_modules(m: Machine, name: str, args: Args, callbacks: list[Value], *, is_sea: bool) -> Value:
    """AMD, CommonJS and Sea.js."""
    listed = next((arg.items(m) for arg in args if isinstance(arg, Arr)), None)
    names = [m.key(arg) or "" for arg in (listed if listed is not None else filter(is_text, args))]
    defined = m.models.setdefault("modules", Obj()).props
    modules = [defined.get(module) or library(m, module) for module in names]
    if name != "define" and (listed or is_sea):
        unread = [path for path, module in zip(names, modules, strict=True) if type(module) is Unknown]
        if unread:
            m.report(f"it loads the module {unread[0][:100]}, whose calls only a browser finds")
    if not callbacks or not (names or name == "define"):
        _defer(m, name, args, callbacks)
        return modules[0] if modules else UNKNOWN
    if listed is None and name == "define":
        modules = [Unknown("require"), Obj(), Obj({"exports": Obj()})]
    if name == "define" and is_text(args.at(0)):
        defined[m.key(args[0]) or ""] = m.call(callbacks[0], UNKNOWN, modules)
    else:
        m.on_event(LOAD, callbacks[0], UNKNOWN, modules)
    return UNKNOWN


def _start_vue(m: Machine, options: Obj) -> None:
    def start() -> None:
        instance = Obj(
            {"$el": UNKNOWN, "$refs": UNKNOWN, "$route": UNKNOWN, "$nextTick": Unknown("nextTick")}
        )
        instance.props["$http"] = instance.props["$axios"] = m.models["axios"]
        methods = entries(m, options.get(m, "methods"))
        instance.props |= {
            name: m.call(FUNCTION_METHODS["bind"], method, [instance]) for name, method in methods
        }
        for state in (options.get(m, "data"), options.get(m, "setup")):
            instance.props |= dict(entries(m, m.call(state, instance) if is_function(state) else state))
        for hook in filter(is_function, (options.get(m, name) for name in _VUE_HOOKS)):
            m.call(hook, instance)

    m.later(start)


def _define_element(m: Machine, this: Value, args: Args) -> Value:
    def upgrade() -> None:
        for element in NodeList(find(m, m.text(args.at(0)))).items(m):
            if isinstance(element, Element) and isinstance(args.at(1), Func):
                m.construct(args[1], (), element)
                if is_function(connected := element.get(m, "connectedCallback")):
                    m.call(connected, element)

    m.later(upgrade)
    return UNDEFINED


def framework_globals(m: Machine) -> dict[str, Value]:
    components = m.models["components"] = Obj()
    stores = Obj()

    def store(m: Machine, this: Value, args: Args) -> Value:
        if len(args) > 1:
            stores.set(m, m.key(args[0]) or "", args[1])
            m.on_event(LOAD, m.member(args[1], "init"), args[1])
        return stores.get(m, m.key(args.at(0)) or "")

    components.props["$store"] = stores
    alpine = natives(
        data=lambda m, _, args: components.set(m, m.key(args.at(0)) or "", args.at(1)), store=store
    )
    return {
        "Alpine": Native(lambda *_: UNKNOWN, alpine),
        "customElements": Obj(natives(define=_define_element, get=lambda *_: UNDEFINED)),
    }
