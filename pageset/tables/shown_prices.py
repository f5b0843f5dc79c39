"""The prices that a page or a fragment shows."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile

from selectolax.lexbor import LexborNode

from pageset.discover.markup import ancestry
from pageset.heuristics.money import GAP, Amount, amounts, bare_amount, joined, price_of
from pageset.tables import words as known
from pageset.tables.clues import ELSEWHERE, NET, STRUCK, VARIANT, Clue, sign
from pageset.tables.document import Document, Setting, line, names_of
from pageset.tables.repeats import INLINE
from pageset.tables.stock import stock_in

_DIGIT = re.compile(r"\d")
_FREE = re.compile(r"(?:it'?s )?(?:free|gratis|kostenlos|gratuit[oa]?)!?", re.IGNORECASE)
_LONGEST = 120
_MOST = 25
_FAR = 100


def _amounts_at(
    document: Document, element: LexborNode, text: str, priced: bool
) -> tuple[LexborNode, list[Amount]]:
    """The amounts of the smallest element around a text that holds a whole one."""
    bare = None
    for level, node in enumerate(islice(ancestry(element), 3)):
        if level and document.whole and document.holds_heading(node):
            break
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
        if setting.in_frame or (distance == 0 and document.heading and not any(amounts(text))):
            continue
        priced = about_price or setting.named(known.PRICE_NAMES, 2)
        node, here = _amounts_at(document, element, text, priced)
        is_above = node.mem_id != element.mem_id and any(each.mem_id in seen for each in node.traverse())
        if not here or node.mem_id in seen or is_above:
            continue
        seen.update(each.mem_id for each in (node.traverse() if node.mem_id != element.mem_id else [node]))
        if node.mem_id == element.mem_id and not any(amounts(joined(text))):
            seen.update(each.mem_id for each in node.traverse())
        if setting.elsewhere or document.in_card(node):
            cards += 1
            first_is_card = first_is_card or (distance > 0 and not any(each[3] >= 0 for each in found))
            continue
        earlier = texts[index - 1].text if index and len(texts[index - 1].text) < 40 else ""
        if (distance == 1 and document.heading) or re.search(r":\s*\w", earlier) or stock_in(earlier.lower()):
            # It says all that it has to say, and is no label.
            earlier = ""
        elif len(earlier) < 4 and index > 1:
            earlier = texts[index - 2].text[-40:] + earlier
        if any(each.tag == "label" for each in islice(ancestry(node), 2)) and "+" in line(
            node.parent or node
        ):
            continue
        later = next(
            (
                each
                for each in texts[index + 1 : index + 4]
                if each.element.mem_id not in seen or each.element.mem_id == node.mem_id
            ),
            None,
        )
        if (
            later
            and not here[-1].after
            and ":" not in later.text
            and known.NET_LABEL.match(later.text.lower().lstrip("(*"))
        ):
            is_same_line = later.element.tag in INLINE or any(
                e.mem_id == later.element.mem_id for e in islice(ancestry(node.parent), 2)
            )
            here[-1] = here[-1]._replace(
                after=later.text if is_same_line and not any(amounts(later.text)) else ""
            )
        found += [(amount, node, setting, distance, earlier) for amount in here]
    if cards >= 3 and first_is_card:
        yield sign("listing", -2)
    yield from _weighed(document, found, about_price)
    for option in document.tree.css("option[data-price]")[:_MOST]:
        if price := price_of(option.attributes["data-price"]):
            yield Clue(VARIANT, price, f"{document.origin} option", 0)
    for block in (
        document.around_heading[1:5] if all(each[2].struck or not each[0].value for each in found[:1]) else ()
    ):
        if (box := block.css_first("[class*=price i],[id*=price i]")) and document.is_own(box):
            said = [
                box.text(deep=False),
                *(e.attributes.get("title") or e.text(deep=False) for e in box.css("*")),
            ]
            if any(_FREE.fullmatch(text.strip()) for text in said):
                yield from (document.clue(field, 0.0, box, 4.5) for field in ("price", VARIANT))
            return


def _labels(amount: Amount, earlier: str, follows: bool) -> tuple[str, str]:
    """The words before and after an amount. In "£50 ex. VAT £60 inc. VAT" each has its own behind it."""
    before = (amount.before if amount.before.strip() else "" if _DIGIT.search(earlier) else earlier).lower()
    after = re.split(r"[^\w\s./%+()*]|(?<![/\d])(?<!/ )(?<!per )\d(?![\d ]*%)", amount.after.lower())[0]
    if follows and not before.rstrip().endswith(":"):
        before = known.NET_LABEL.sub("", before)
    return before, "" if re.match(r"[^\d:]*:", amount.after) else after


def _weighed(
    document: Document, found: list[tuple[Amount, LexborNode, Setting, int, str]], about_price: bool
) -> Iterator[Clue]:
    rank, last_at = 0, -99
    #: The prices so far that stand side by side, each lower than the one before.
    falling: list[Clue] = []
    near: set[float] = set()
    clues: list[Clue] = []
    for amount, node, setting, distance, earlier in found:
        before, after = _labels(amount, earlier, distance - last_at <= 2)
        last_at = distance
        if _is_former(setting, before):
            if not setting.hidden and distance < 120 and amount.value:
                yield document.clue(STRUCK, amount.value, node, 1 if setting.struck else 0.5)
            continue
        if known.OTHER_AMOUNT_LABEL.search(before) or known.OTHER_AMOUNT_UNIT.search(amount.after.lower()):
            continue
        priced = (
            about_price or setting.named(known.PRICE_NAMES, 3) or bool(names_of(node) & known.PRICE_NAMES)
        )
        is_net = known.NET_LABEL.search(before[-25:]) or known.NET_LABEL.match(after.lstrip(" (*"))
        words = 0 if is_net or known.FORMER_LABEL.search(after) else len(amount.before) + len(after)
        weight = (
            3
            + 1.5 * priced
            + 0.7 * setting.named(known.CURRENT_NAMES, 2)
            + 0.7 * bool(known.CURRENT_LABEL.search(before))
            - 3 * setting.named(known.OTHER_AMOUNT_NAMES, 3)
            - 2 * setting.hidden
            - 0.7 * (amount.mark is None)
            - min(words, 50) / 20
            - (min(distance, 300) / 150 if distance >= 0 else 0.5 - distance / 30)
            - 0.3 * min(rank, 4)
        )
        clue = document.clue(NET if is_net else "price", amount.value, node, weight)
        if amount.mark:
            yield document.clue("currency", (amount.value, amount.mark), node, weight)
        if is_net or not amount.value:
            yield clue
            continue
        # Of prices side by side the lowest is paid, and the first is the former one, though nothing strikes it.
        is_plain = weight > 2.3 and (
            not re.search(r"\w", amount.before + after) or known.CURRENT_LABEL.search(before)
        )
        if (
            falling
            and is_plain
            and _is_beside(falling[-1], node)
            and amount.value < falling[-1].value < 4 * amount.value
        ):
            clue = clue._replace(weight=max(weight, falling[-1].weight + 0.1))
            yield falling[0]._replace(field=STRUCK, weight=0.4)
            falling.append(clue)
        else:
            falling = [clue] if is_plain and not setting.hidden and not rank else []
        rank += weight > 2.5 and distance >= 0
        clues.append(clue)
        if priced and weight > 3:
            yield sign("named price", 0.5)
        if _leads_away(document, node):
            yield sign(f"{ELSEWHERE} {amount.value}", 0)
        elif weight > 2.8 and distance < 60:
            near.add(amount.value if priced or not (amount.before + after).strip() else 0)
    yield from clues
    # Running text and tables of fees have amounts too, but not one that stands alone by the heading.
    if len(near) == 1 and 0 not in near and document.heading:
        yield sign("lone price", 1)


def _is_beside(earlier: Clue, node: LexborNode) -> bool:
    """Whether a small element holds both prices, and no words but those for a price."""
    holders = {each.mem_id for each in islice(ancestry(earlier.node), 4)} if earlier.node else set()
    both = next((each for each in islice(ancestry(node), 4) if each.mem_id in holders), None)
    return (
        both is not None and both.tag != "body" and len(line(both)) < 160 and not both.css_first("h1,input,a")
    )


def _leads_away(document: Document, node: LexborNode) -> bool:
    """Whether the price's own small box links to another page, as an offer of something else does."""
    boxes = takewhile(lambda each: not document.holds_heading(each), islice(ancestry(node), 3))
    return any(document.target(each) and len(line(each)) < 150 for each in boxes)
