"""Which reply led to a call, judged from the two alone: no engine tells."""

import re

from pageset.heuristics.parts import label_of, segments
from pageset.heuristics.shapes import is_id_key
from pageset.heuristics.volatile import stable_parts
from pageset.heuristics.words import PAGING_KEYS, squeezed
from pageset.model.jsontext import flatten
from pageset.model.received import Received
from pageset.model.traffic import Sent

_SHORTEST_VALUE = 3


def _values(sent: Sent) -> dict[tuple[str | int, ...], object]:
    steps = segments(sent.url)
    return stable_parts(sent) | {("path", place, steps[place - 1]): step for place, step in enumerate(steps)}


def is_next_page(sent: Sent, before: Sent, was_prompted: bool) -> bool:
    """After a scroll or a click, any counter that has risen is taken for one of pages."""
    new, old = _values(sent), _values(before)
    changed = [slot for slot in new.keys() | old.keys() if new.get(slot) != old.get(slot)]

    def counts(slot: tuple[str | int, ...]) -> bool:
        label, one, two = label_of(slot), str(new.get(slot)), str(old.get(slot, 0))
        if one.isdecimal() and two.isdecimal() and len(one + two) < 30:
            is_counter = was_prompted and slot[0] != "path" and not is_id_key(label)
            return int(one) > int(two) and (squeezed(label) in PAGING_KEYS or is_counter)
        return squeezed(label) in PAGING_KEYS and new.get(slot) is not None

    return sent.method == before.method and 0 < len(changed) <= 2 and all(map(counts, changed))


def holds_a_value_of(reply: Received, sent: Sent, page: Received) -> bool:
    """Whether a reply gave a value of the call that the page did not have."""
    tokens = [text.rpartition(" ")[2] for name, text in sent.headers.items() if re.search("auth|token", name)]
    texts = (str(value) for value in (*_values(sent).values(), *tokens) if type(value) in (str, int))
    own = f"{page.url} {reply.url}"
    return any(
        len(text) >= _SHORTEST_VALUE
        and re.search(r"\d", text)
        and text in reply.text
        and text not in own
        and text not in page.text
        for text in texts
    )


def is_empty_page(reply: Received) -> bool:
    if not reply.is_json:
        return not reply.text.strip()
    leaves = list(flatten(reply.data))
    has_rows = any(isinstance(step, int) for path, _ in leaves for step in path)
    return not has_rows and any(value == [] for _, value in leaves)
