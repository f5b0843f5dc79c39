"""Whether a product can be had, from a state's name, a phrase, a flag or a quantity."""

import re
from typing import Any

from pageset.heuristics.words import squeezed, words
from pageset.tables import words as known

IN_STOCK, OUT_OF_STOCK = "InStock", "OutOfStock"
_STATES = {
    **dict.fromkeys(("instock", "available", "limitedavailability", "lowstock", "onlineonly"), IN_STOCK),
    **dict.fromkeys(("instoreonly", "true"), IN_STOCK),
    **dict.fromkeys(("outofstock", "oos", "soldout", "unavailable", "notavailable", "false"), OUT_OF_STOCK),
    **dict.fromkeys(("preorder", "presale"), "PreOrder"),
    **dict.fromkeys(("backorder", "onbackorder", "availableonbackorder"), "BackOrder"),
    "discontinued": "Discontinued",
}
_LATER = re.compile(r"\b(pre|back)[- ]?order")
_CLAUSES = re.compile(r"[,;:!|(.–—]\s*| - | and | & ")
# What may stand beside a phrase without changing it.
_NEUTRAL = re.compile(
    r"\d+\+?(?: \w+(?= \w))??|[^\w\s]|\b(?:only|just|now|currently|this|item|items|product|units?|pcs|is|are|more|than"
    r"|few|online|left(?= in)|nur|noch|sofort|stück|artikel|ks|st|szt|stk|unidades|produits?|articles?)\b"
)


def stock_in(text: str) -> str | None:
    """The state that a lower-case phrase names. "Only 3 left in stock" is understood, "back in stock soon" is not."""
    if later := _LATER.search(text):
        return f"{later[1].title()}Order"
    if known.OUT_OF_STOCK.search(text):
        return OUT_OF_STOCK
    if not known.IN_STOCK.search(text) or text.endswith("?"):
        return None
    label, _, answer = text.partition(":")
    if answer.strip() and known.IN_STOCK.fullmatch(label.strip()):
        return availability_of({"yes": 1, "no": 0}.get(answer := answer.strip(), answer.split()[0]))
    clauses = (" ".join(_NEUTRAL.sub(" ", clause).split()) for clause in _CLAUSES.split(text))
    is_whole = any(known.IN_STOCK.fullmatch(clause) for clause in clauses)
    state = OUT_OF_STOCK if re.search(r"(?<![\d.,])0(?![\d.,])", text) else IN_STOCK
    return state if is_whole and text != "left" else None


def stock_named(classes: str) -> str | None:
    """The state that class names such as `stock out-of-stock` or `product-available` give."""
    for name in classes.split():
        parts = words(name)
        for start in range(len(parts)):
            state = _STATES.get("".join(parts[start:]))
            if state and parts[-1] not in ("true", "false"):
                # As in "not-in-stock" and "back-in-stock".
                return None if {"not", "no", "non", "back"} & set(parts[:start]) else state
    return None


def availability_of(value: Any) -> str | None:
    if isinstance(value, dict):
        value = next(filter(None, map(value.get, ("@id", "name", "text", "value", "label"))), None)
    value = value[0] if isinstance(value, list) and value else value
    if isinstance(value, int | float) or (isinstance(value, str) and value.isdecimal()):
        return IN_STOCK if float(value) > 0 else OUT_OF_STOCK
    text = " ".join(re.sub("<[^<>]*>", " ", value[:300]).split()) if isinstance(value, str) else ""
    return _STATES.get(squeezed(text.rstrip("/").rpartition("/")[2])) or stock_in(text.lower())
