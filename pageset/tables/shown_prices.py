"""The prices that a page or a fragment shows."""

import re
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

from pageset.tables import words as known
from pageset.tables.clues import STRUCK, Clue, sign
from pageset.tables.document import Document, Setting, ancestors, names_of
from pageset.tables.money import GAP, Amount, amounts, bare_amount, joined

_DIGIT = re.compile(r"\d")
_LONGEST = 120
_MOST = 25
_FAR = 100


def _amounts_at(element: LexborNode, text: str, priced: bool) -> tuple[LexborNode, list[Amount]]:
    """The amounts of the smallest element around a text that holds a whole one."""
    bare = None
    for level, node in enumerate(islice([element, *ancestors(element)], 3)):
        whole = joined(node.text(separator=GAP))
        if len(whole) > (40 if level else _LONGEST):
            if not level:
                return element, list(amounts(joined(text)))
            break
        if found := list(amounts(whole)):
            if not level and len(found) > 1:
                # The others are in elements of their own, such as <del>.
                return node, list(amounts(joined(text))) or found
            return node, found
        if priced and (amount := bare_amount(whole)):
            bare = node, [amount]
    return bare or (element, [])


def _is_former(setting: Setting, before: str) -> bool:
    nearest = next(
        (n for n in setting.names[:3] if n & (known.FORMER_NAMES | known.CURRENT_NAMES)), frozenset()
    )
    return setting.struck or bool(nearest & known.FORMER_NAMES or known.FORMER_LABEL.search(before))


def shown_prices(document: Document, *, about_price: bool = False) -> Iterator[Clue]:
    """`about_price` says that the document is the reply to a call for a price."""
    seen: set[int] = set()
    texts = document.texts
    found: list[tuple[Amount, LexborNode, Setting, int, str]] = []
    cards, first_is_card, beyond = 0, False, False
    for index, (distance, text, element) in enumerate(texts):
        if distance > 0 and element.tag in ("h2", "h3", "h4") and found:
            beyond = beyond or bool(known.OTHER_PRODUCTS_HEADING.search(text.lower()))
        if (
            beyond
            or len(found) + cards >= _MOST
            or (len(found) > 2 and distance > max(found[-1][3], 0) + _FAR)
        ):
            break
        if len(text) > _LONGEST or not _DIGIT.search(text) or element.mem_id in seen:
            continue
        setting = document.setting(element)
        if setting.in_frame:
            continue
        priced = about_price or setting.named(known.PRICE_NAMES, 2)
        node, here = _amounts_at(element, text, priced)
        if not here or node.mem_id in seen:
            continue
        seen.update(each.mem_id for each in (node.traverse() if node.mem_id != element.mem_id else [node]))
        if node.mem_id == element.mem_id and not any(amounts(joined(text))):
            seen.update(each.mem_id for each in node.traverse())
        if setting.elsewhere or document.in_card(node):
            cards += 1
            first_is_card = first_is_card or (distance > 0 and not any(each[3] >= 0 for each in found))
            continue
        earlier = texts[index - 1].text if index and len(texts[index - 1].text) < 40 else ""
        if len(earlier) < 4 and index > 1:
            earlier = texts[index - 2].text[-40:] + earlier
        found += [(amount, node, setting, distance, earlier) for amount in here]
    if cards >= 3 and first_is_card:
        yield sign("listing", -2)
    yield from _weighed(document, found, about_price)


def _weighed(
    document: Document, found: list[tuple[Amount, LexborNode, Setting, int, str]], about_price: bool
) -> Iterator[Clue]:
    rank = 0
    last: tuple[float, int] | None = None
    near: set[float] = set()
    for amount, node, setting, distance, earlier in found:
        before = (
            amount.before if amount.before.strip() else "" if _DIGIT.search(earlier) else earlier
        ).lower()
        after = amount.after.lower()
        place = document.place(node)
        if _is_former(setting, before):
            if not setting.hidden and distance < 120:
                yield Clue(STRUCK, amount.value, place, 1 if setting.struck else 0.5)
            continue
        if known.OTHER_AMOUNT_LABEL.search(before) or known.OTHER_AMOUNT_UNIT.search(after):
            continue
        priced = (
            about_price or setting.named(known.PRICE_NAMES, 3) or bool(names_of(node) & known.PRICE_NAMES)
        )
        weight = (
            3
            + 1.5 * priced
            + 0.7 * setting.named(known.CURRENT_NAMES, 2)
            + 0.7 * bool(known.CURRENT_LABEL.search(before))
            - 3 * setting.named(known.OTHER_AMOUNT_NAMES, 3)
            - 2 * setting.hidden
            - 0.7 * (amount.mark is None)
            - min(len(amount.before) + len(after), 50) / 20
            - (min(distance, 300) / 150 if distance >= 0 else 0.5 - distance / 30)
            - 0.3 * min(rank, 4)
        )
        # Of two prices side by side the higher is the former one, also where only a style sheet strikes it.
        weight -= 0.6 * bool(last and distance - last[1] <= 2 and last[0] < amount.value < 4 * last[0])
        last = amount.value, distance
        rank += weight > 2.5 and distance >= 0
        yield Clue("price", amount.value, place, weight)
        if priced and weight > 3:
            yield sign("named price", 0.5)
        if amount.mark:
            yield Clue("currency", (amount.value, amount.mark), place, weight)
        if weight > 2.8 and distance < 60:
            near.add(amount.value if priced or not (amount.before + after).strip() else 0)
    # Running text and tables of fees have amounts too, but not one that stands alone by the heading.
    if len(near) == 1 and 0 not in near and document.heading:
        yield sign("lone price", 1)
