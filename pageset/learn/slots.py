"""Decides what goes in each slot of an interface: a constant, a template, a secret, or nothing."""

import re
from collections.abc import Collection
from typing import Any

from pageset.heuristics.parts import BROWSERS_OWN, Slot, fingerprint, label_of
from pageset.heuristics.tokens import is_credential
from pageset.heuristics.volatile import is_noise, is_opaque, is_signature
from pageset.heuristics.words import PAGE_KEYS, squeezed
from pageset.learn.model import Interface, Ref, Sample, Text, Unknown
from pageset.learn.origins import ID_NAME, Origin, alike, best_origin
from pageset.learn.sources import Tracer, Values, pattern_for, selector_source
from pageset.learn.steps import Steps, without_scheme
from pageset.model.jsontext import as_text
from pageset.model.traffic import Seen
from pageset.model.urls import CALLBACK

_NAMES_THE_CLIENT = re.compile(r"version|build|release|client|revision|hash", re.IGNORECASE)


_NAMES_A_THING = re.compile(
    r"^cat|brand|seller|vendor|author|owner|user|group|tag|topic|name$", re.IGNORECASE
)


class SlotRule:
    def __init__(
        self,
        interface: Interface,
        slot: Slot,
        known: list[Values],
        steps: Steps,
        barred: Collection[Seen],
        noun: str,
    ) -> None:
        """`barred` are the requests that depend on a page, and so cannot be setup steps."""
        having = [pair for pair in zip(interface.samples, known, strict=True) if slot in pair[0].slots]
        self._interface, self._slot, self._steps, self._barred = interface, slot, steps, barred
        self._samples: list[Sample] = [sample for sample, _ in having]
        self._label = label_of(slot) if slot[0] != "path" else interface.shape[int(slot[1]) - 1] or "id"
        self._tracer = Tracer([values for _, values in having], self._label, noun)
        #: What the pages had whose call went without this slot.
        self._without = [k for s, k in zip(interface.samples, known, strict=True) if slot not in s.slots]
        self._is_alone = len({sample.load.url for sample in self._samples}) == 1

    def apply(self) -> None:
        interface, slot, label = self._interface, self._slot, self._label
        values = [sample.slots[slot] for sample in self._samples]
        interface.values[slot] = first = values[0]
        if slot[0] == "query" and CALLBACK.fullmatch(label) and self._samples[0].seen.role == "script":
            interface.values[slot] = "callback"
            return
        if slot[0] == "header" and (label in BROWSERS_OWN or (label == "accept" and "*/*" in first)):
            interface.omitted.add(slot)
            return
        is_same = len(set(map(fingerprint, values))) == 1
        means_nothing = all(is_noise(slot, sample.slots[slot], sample.seen) for sample in self._samples)
        # A counter or a clock may equal something on the page by chance.
        is_chance = means_nothing and (is_same or label in ("id", "_")) and not self._is_the_pages_id(values)
        if not is_chance and (rule := self._optional(values) or self._rule(values)):
            interface.values[slot] = rule
        elif means_nothing:
            interface.noise.add(slot)
            if slot[0] in ("query", "header"):
                interface.omitted.add(slot)
        elif self._steps.keeps_secrets and self._is_secret(first) and (is_same or slot[0] == "header"):
            interface.values[slot] = self._steps.secret(label, first)
        elif not is_same or (self._is_alone and is_signature(slot)):
            interface.values[slot] = Text([Unknown(label)])
            interface.untraced.add(slot)
        elif self._looks_like_an_id(first):
            interface.frozen.add(slot)

    def _optional(self, values: list[Any]) -> Text | None:
        """A parameter that only some pages send comes from a place that only they fill."""
        if not self._without or self._slot[0] not in ("query", "form") or len(self._slot) > 2:
            return None
        if squeezed(self._label) in PAGE_KEYS:
            return None  # Some place on a page always holds a 1.
        refs = (
            ref for ref in self._tracer.whole(values) if not any(k.get(ref.source) for k in self._without)
        )
        return next((Text([Ref(ref.source, (*ref.filters, "optional"))]) for ref in refs), None)

    def _is_the_pages_id(self, values: list[Any]) -> bool:
        """A parameter may have a name such as `r`, which mostly marks a random number."""
        return len(as_text(values[0])) > 3 and any(ref.source.in_url for ref in self._tracer.whole(values))

    def _is_secret(self, value: Any) -> bool:
        if self._slot[0] == "header" and is_opaque(value) and not is_signature(self._slot):
            return not _NAMES_THE_CLIENT.search(self._label) or is_credential(self._label, value)
        if is_opaque(value) and self._slot[0] != "header":
            # A credential may travel a second time, under a name that does not look like one.
            headers = self._samples[0].seen.headers.items()
            if any(value in text for name, text in headers if name == "cookie" or is_credential(name, text)):
                return True
        return self._slot[0] != "path" and is_credential(self._label, value)

    def _looks_like_an_id(self, value: Any) -> bool:
        if "persistedQuery" in self._slot or " " in str(value):
            return False
        is_id = self._slot[0] == "path" or ID_NAME.search(self._label)
        return is_opaque(value) or bool(is_id and self._is_alone and re.search(r"\d", str(value)))

    def _rule(self, values: list[Any]) -> Any:
        if any(isinstance(value, list) for value in values):
            return self._for_lists([value if isinstance(value, list) else [value] for value in values])
        is_same = len(set(map(fingerprint, values))) == 1
        return self._typed(self._for_constant(values[0]) if is_same else self._for_varying(values), values)

    def _typed(self, text: Text | None, values: list[Any]) -> Text | None:
        is_json = self._slot[0] == "json" or (self._slot[0] in ("query", "form") and len(self._slot) > 2)
        return self._tracer.typed(text, values) if text and is_json else text

    def _for_lists(self, values: list[list[Any]]) -> Any:
        """A list from elsewhere, or one of fixed length whose items each have their rule."""
        refs = self._tracer.whole(values)
        lists = [ref for ref in refs if self._tracer.is_list(ref)]
        is_same = len(set(map(fingerprint, values))) == 1
        if lists and (self._is_alone or not is_same) and not refs[0].source.in_url:
            return self._typed(Text(lists[:1]), values)
        if (not is_same or (self._is_alone and len(values[0]) > 2)) and (
            ref := self._tracer.reordered(values)
        ):
            return self._typed(Text([ref]), values)
        if len(set(map(len, values))) > 1:
            return None
        columns = [list(column) for column in zip(*values, strict=True)]
        rules = [self._rule(column) for column in columns]
        pairs = list(zip(rules, columns, strict=True))
        if any(rules) and all(rule or len(set(column)) == 1 for rule, column in pairs):
            return [rule or column[0] for rule, column in pairs]
        return None

    def _for_varying(self, values: list[Any]) -> Text | None:
        refs = self._tracer.whole(values)
        if refs and '"random"' not in refs[0].source.selector:
            return Text(refs[:1])
        if not all(type(value) in (str, int) for value in values):
            return None
        texts, tracer = [as_text(value) for value in values], self._tracer
        # That a script made it up is the last guess.
        found = (None if refs else tracer.joined(texts) or tracer.encoded(texts)) or self._from_setup(
            values[0]
        )
        if found and self._slot[0] == "path":
            return tracer.with_segments(found)
        return found or self._from_page_text(texts) or tracer.cut_out(texts) or Text(refs[:1]) or None

    def _from_setup(self, value: Any) -> Text | None:
        first = self._samples[0]
        return self._steps.supply(value, first.seen, first.load, self._barred)

    def _from_page_text(self, texts: list[str]) -> Text | None:
        scheme = without_scheme(texts[0])[0]
        tokens = [text.removeprefix(scheme) for text in texts]
        if pattern := pattern_for(tokens, [sample.load.page.text for sample in self._samples]):
            return Text(filter(None, [scheme, Ref(selector_source(None, self._label, {"regex": pattern}))]))
        return None

    def _for_constant(self, value: Any) -> Text | None:
        """A value that all samples share may still be a token, or an id that they share by chance."""
        if type(value) not in (str, int) or value == "":
            return None
        label, (scheme, text) = self._label, without_scheme(str(value))
        refs = self._tracer.whole([text] * len(self._samples))
        if self._is_secret(value) or is_opaque(value) or (refs and self._slot[:2] == ("header", "cookie")):
            if refs:
                return Text(filter(None, [scheme, refs[0]]))
            if supplied := self._from_setup(value):
                return supplied
            if self._is_secret(value):
                return self._from_page_text([str(value)] * len(self._samples)) if len(text) > 7 else None
            if self._slot[0] == "path" and (found := self._from_page_text([text] * len(self._samples))):
                # Such as the id of a release, which the next one changes.
                return found
        if self._slot[0] == "header" and len(self._slot) == 2:
            is_own_url = all(sample.load.url == value for sample in self._samples)
            return Text([ref for ref in refs if ref.source.in_url and is_own_url][:1]) or None
        if in_row := [ref for ref in refs if ref.source.in_row]:
            return Text(in_row[:1])
        is_id = self._slot[0] == "path" or ID_NAME.search(label) or _NAMES_A_THING.search(label)
        likely = [
            ref
            for ref in refs
            if ref.source.in_url
            or (is_id and alike(ref.source.name, label))
            or (self._is_alone and (is_id or re.search(r"\d", text)))
        ]
        origins = [Origin(text, ref.source.name, in_url=ref.source.in_url) for ref in likely]
        if origin := best_origin(text, label, origins):
            return Text([likely[origins.index(origin)]])
        return self._tracer.around(text) if self._is_alone else None
