"""From loads of one kind of page to its interfaces, with every varying value traced."""

import json
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from pageset.heuristics.actions import has_password
from pageset.heuristics.json_walk import last_key
from pageset.heuristics.parts import Slot, fingerprint, label_of, operation_of
from pageset.heuristics.patterns import UrlPattern
from pageset.heuristics.shells import shown_length
from pageset.heuristics.tokens import is_credential, is_passing
from pageset.heuristics.volatile import is_opaque
from pageset.heuristics.words import CURSOR_KEYS, squeezed
from pageset.learn import vetting
from pageset.learn.grouping import by_load, find_rows, give_names, group_calls, split, telling
from pageset.learn.links import find_links
from pageset.learn.model import Interface, Ref, Sample, Text
from pageset.learn.origins import alike
from pageset.learn.pages import pattern_of
from pageset.learn.paging import find_seen_paging, finish_paging
from pageset.learn.signs import sign_values
from pageset.learn.slots import SlotRule
from pageset.learn.sources import (
    Values,
    header_values,
    markup_values,
    page_lists,
    random_values,
    reply_values,
    selector_source,
    wanted_text,
)
from pageset.learn.steps import NoSteps, Steps
from pageset.learn.verifying import differences, unsteady
from pageset.model.jsontext import as_text, flatten
from pageset.model.traffic import Load, Seen
from pageset.model.urls import host_of, hostname, is_private


class Study:
    def __init__(
        self,
        loads: Sequence[Load],
        given: Collection[str] = (),
        *,
        use_setup: bool = True,
        leads_to: Sequence[UrlPattern] | None = None,
        setup: Steps | None = None,
    ) -> None:
        """`given` are the headers that the user passes. Without `use_setup`, each page gets its own tokens.

        Links are learned to the pages of `leads_to`, or else to those of this kind.
        The kinds of one recipe share their `setup`.
        """
        self.loads = loads
        self.pattern = pattern_of(loads)
        #: What a recipe calls the kind, and the URLs that it takes.
        self.name, self.match = self.pattern.noun, self.pattern.match
        self._is_vetted = all(load.is_vetted for load in loads)
        self.setup = setup or (NoSteps() if self._is_vetted else Steps())
        self.interfaces: list[Interface] = []
        #: A call of each interface that never succeeded.
        self.refused: list[Seen] = []
        self._given = {name.lower() for name in given}
        self._use_setup = use_setup and not self._is_vetted
        self._lists = {load: page_lists(load.page) for load in loads}
        self._on_page = {load: self._page_values(load) for load in loads}
        self._forget_own_keys()
        for load, made_up in random_values(loads).items():
            self._on_page[load] |= made_up
        for group in group_calls(loads, self.pattern):
            self._take(group)
        self.page_links: list[Any] = []
        for pattern in [self.pattern] if leads_to is None else leads_to:
            found = find_links(loads, self.interfaces, pattern)
            self.page_links += [rule for rule in found if rule not in self.page_links]
        self._keep_what_matters()
        #: Cookies that calls sent and that nothing recorded had set.
        self.foreign_cookies: set[str] = set()
        made = {seen for one in self.interfaces for seen in one.replies()} | {load.document for load in loads}
        for interface in self.active:
            self.foreign_cookies |= self.setup.for_cookies(interface.first, interface.samples[0].load, made)
        give_names(sorted(self.interfaces, key=lambda interface: bool(interface.left_out)))
        give_names(self.setup.steps)
        self.is_shell = self._is_shell()
        self.fetch = self._is_vetted or not self.is_shell or any(load.document.cookies_set for load in loads)

    @property
    def active(self) -> list[Interface]:
        return [interface for interface in self.interfaces if not interface.left_out]

    def _page_values(self, load: Load) -> Values:
        found: Values = {}
        for origin in self.pattern.origins(load.url):
            found[selector_source(None, origin.name, {"url": origin.pattern}, in_url=True)] = origin.value
        found |= markup_values(None, load.page, wanted_text(load.calls)) | header_values(None, load.page)
        lists = self._lists[load].items()
        return found | {source: items for source, items in lists if not isinstance(items[0], dict | list)}

    def _forget_own_keys(self) -> None:
        """A path through a key that is made for one page, such as a hash of its URL, finds nothing on another."""
        pages = Counter(
            source for found in {k.url: v for k, v in self._on_page.items()}.values() for source in found
        )
        for found in self._on_page.values():
            for source in [source for source in found if pages[source] <= 1 < max(pages.values())]:
                if any(map(is_opaque, re.findall(r"[\w-]{16,}", source.selector))):
                    del found[source]

    def _known(self, sample: Sample) -> Values:
        """All that the page had by the time of a call."""
        found = sample.row | self._on_page[sample.load]
        for name, text in sample.seen.cookies_sent.items():
            if name not in sample.seen.written:
                found[selector_source(None, name, {"cookie": name})] = text
        earlier = set(sample.load.earlier_than(sample.seen))
        for owner in self._owners():
            replies = owner.replies(sample.load)
            if replies and replies[0] in earlier and not owner.each:
                found |= reply_values(owner, replies[0], sample.load)
        return found

    def _owners(self) -> list[Interface]:
        return [one for one in self.active if not (one.is_constant and self._use_setup)]

    def _take(self, interface: Interface) -> None:
        # A login is no interface; it becomes a setup step if a call needs what it gave.
        if has_password(interface.first):
            return
        if not any(sample.seen.succeeded for sample in interface.samples):
            self.refused.append(interface.first)
            return
        if not interface.paging:
            find_seen_paging(interface)
        is_repeated = any(len(samples) > 1 for samples in by_load(interface.samples).values())
        is_optional = self._is_vetted and len(interface.loads) < len(self.loads)
        has_rows = (is_repeated or is_optional) and find_rows(interface, self._owners(), self._lists)
        if is_repeated and not has_rows:
            for part in split(interface, self.pattern):
                part.paging, part.paging_seen = dict(interface.paging), interface.paging_seen
                part.values = dict(interface.values)
                self._take(part)
            return
        interface.samples.sort(key=lambda sample: not sample.seen.succeeded)
        known = interface.known = [self._known(sample) for sample in interface.samples]
        barred = {seen for one in self.interfaces if not one.is_constant for seen in one.replies()}
        barred = {seen for seen in barred if not vetting.signs_in(seen)} | {
            load.document for load in self.loads
        }
        for slot in dict.fromkeys(slot for sample in interface.samples for slot in sample.slots):
            if slot not in interface.values and not (slot[0] == "header" and slot[1] in self._given):
                SlotRule(interface, slot, known, self.setup, barred, self.pattern.noun).apply()
        self._find_whole_url(interface, known)
        interface.left_out = self._objection(interface)
        interface.is_constant = self._is_constant(interface)
        self._find_condition(interface)
        finish_paging(interface)
        interface.success = _success_key(interface)
        self.interfaces.append(interface)
        self._share_patterns(interface)

    def _share_patterns(self, interface: Interface) -> None:
        """A place in the page's text that one call's values showed may serve a call that few pages make."""
        for source in (ref.source for ref in interface.refs() if ref.source.owner is None):
            if (selector := json.loads(source.selector or "{}")).keys() == {"regex"} and not source.is_sign:
                for load in self.loads:
                    if found := re.search(selector["regex"], load.page.text):
                        self._on_page[load][source] = found[1]

    def _find_whole_url(self, interface: Interface, known: list[Values]) -> None:
        """A URL that the site hands over is taken whole, where it is signed or comes in a reply."""
        in_url = [slot for slot in interface.values if slot[0] in ("path", "query")]
        is_needed = not interface.untraced.isdisjoint(in_url)
        if not any(isinstance(interface.values[slot], Text) or slot in interface.frozen for slot in in_url):
            return
        pairs = list(zip(interface.samples, known, strict=True))
        for source, first in known[0].items():
            if not (isinstance(first, str) and "/" in first and (source.owner or is_needed)):
                continue
            if all(s.load.page.resolve(as_text(k.get(source, ""))) == s.seen.url for s, k in pairs):
                interface.url = Text([Ref(source)])
                interface.untraced -= set(in_url)
                interface.noise -= set(in_url)
                interface.frozen -= set(in_url)
                interface.values = {s: v for s, v in interface.values.items() if s not in in_url}
                return

    def _objection(self, interface: Interface) -> str | None:
        for sample in interface.samples:
            if reason := vetting.why_unsafe(sample.seen, sample.load):
                return reason
        if ("raw",) in interface.values and re.search(r"[\x00-\x08\udc80-\udcff]", interface.first.body):
            return "its body is no text, so it needs a handler"
        hosts = (hostname(host_of(url)) for url in (interface.first.url, self.loads[0].url))
        if list(map(is_private, hosts)) == [True, False]:
            return "a public page asked for this private address"
        return None

    def _is_constant(self, interface: Interface) -> bool:
        """Whether it asks the same on every page and gets the same, apart from what differs at every load."""
        by_page = {sample.load.url: sample for sample in interface.samples}
        for slot, value in interface.values.items():
            texts = [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, Text)]
            is_own = slot in interface.untraced or any(text.refs() for text in texts)
            if slot[0] != "header" and is_own and not self._is_token(interface, slot):
                return False
        if interface.url or interface.each:
            return False
        if len(by_page) == 1:
            # An app may ask once in a session, and keep the reply.
            others = [load for load in self.loads if load.url not in by_page]
            is_kept = bool(others) and all(interface.first in load.before for load in others)
            return (
                is_kept
                and not interface.first.after_click
                and vetting.names_no_page(interface.first, interface.loads[0])
            )
        twice = [(sample.seen, by_page[sample.load.url].seen) for sample in interface.samples]
        ignored = {path for one, again in twice if one is not again for path in unsteady(one, again)}
        return not any(differences(interface.first, sample.seen, ignored) for sample in by_page.values())

    def _is_token(self, interface: Interface, slot: Slot) -> bool:
        values = [telling(sample).get(slot) for sample in interface.samples]
        is_same = len(set(map(fingerprint, values))) == 1 and len({load.url for load in interface.loads}) > 1
        return is_credential(label_of(slot), values[0]) or (
            is_same and slot[0] != "path" and is_opaque(values[0])
        )

    def _find_condition(self, interface: Interface) -> None:
        """A call that only some pages make waits for a flag that tells them apart, or is not required."""
        absent = [load for load in self.loads if load not in interface.loads]
        owners = [ref.source.owner for ref in interface.refs() if ref.source.owner]
        is_optional = any(not owner.required or owner.when for owner in owners if not owner.each)
        interface.required = all(sample.seen.succeeded for sample in interface.samples) and not is_optional
        for slot, value in interface.values.items():
            # A list that goes on from another reply's cursor may have ended there.
            if isinstance(value, Text) and squeezed(label_of(slot)) in CURSOR_KEYS and not interface.each:
                interface.when = next(iter(value.refs()), None)
        if not absent or interface.each or interface.when or (interface.is_constant and not self._is_vetted):
            return
        # A page that was not clicked on says nothing of the calls that a click makes.
        if not self._is_vetted and all(sample.seen.after_click for sample in interface.samples):
            return
        elsewhere = [dict(self._on_page[load]) for load in absent]
        for load, found in zip(absent, elsewhere, strict=True):
            for owner in self._owners():
                for seen in owner.replies(load)[:1]:
                    found |= reply_values(owner, seen, load)
        here = [self._known(sample) for sample in interface.samples]
        for load, found in zip(
            [*(s.load for s in interface.samples), *absent], [*here, *elsewhere], strict=True
        ):
            found |= self._signs(load, interface)
        used = [ref.source for ref in interface.refs()]
        signs = [
            source
            for source, value in here[0].items()
            if type(value) is bool or source.owner or source.is_sign
        ]
        named = [source for source in signs if alike(source.name.removeprefix("has"), _topic(interface))]
        # In a crawl, a wrong guess shows on a further page. Elsewhere only a telling name is believed.
        unnamed = [s for s in signs if self._is_vetted and (s.is_sign or type(here[0][s]) is bool)]
        # That a list's 16th row is in stock says only by chance that the list goes on.
        unnamed.sort(key=lambda source: bool(re.search(r"\[[1-9]\d*\]", source.selector)))
        for source in (*used, *named, *unnamed):
            if all(known.get(source) for known in here) and not any(known.get(source) for known in elsewhere):
                interface.when = Ref(source)
                return
        interface.required = False

    def _signs(self, load: Load, interface: Interface) -> Values:
        found = sign_values(None, load.page, interface.first)
        for owner in self._owners():
            for seen in owner.replies(load)[:1] if not owner.each else ():
                found |= sign_values(owner, seen.reply, interface.first)
        return found

    def _keep_what_matters(self) -> None:
        """Drop the calls that are the same on every page, unless another needs one or there is nothing else."""
        has_nothing_else = all(one.is_constant for one in self.active) and self._is_shell()
        kept: list[Interface] = []
        for one in reversed(self.interfaces):
            is_needed = any(ref.source.owner is one for other in kept for ref in other.refs())
            is_all_there_is = has_nothing_else and not one.left_out
            is_own = self._is_vetted or not one.is_constant
            if is_own or one.links or is_needed or is_all_there_is or _is_write(one):
                kept.insert(0, one)
        self.same_everywhere = [one for one in self.interfaces if one not in kept]
        self.interfaces = kept

    def _is_shell(self) -> bool:
        """Whether the page's own HTML gives nothing."""
        sources = [r.source for one in self.active for r in one.refs() if r.source.owner is None]
        if self.page_links or any(not s.in_url and '"cookie"' not in s.selector for s in sources):
            return False
        pages = {load.url: load for load in self.loads}.values()
        if len(pages) == 1 or not all(load.document.has_body for load in pages):
            return all(load.document.has_body and shown_length(load.page.text) < 150 for load in pages)
        return len({fingerprint([_words_of(load), _data_of(load)]) for load in pages}) == 1


def _success_key(interface: Interface) -> str | None:
    replies = [seen for seen in interface.replies() if seen.has_body]
    flags = (
        key for key in ("success", "ok") if replies and all(s.leaves.get((key,)) is True for s in replies)
    )
    return next(flags, None)


def _is_write(interface: Interface) -> bool:
    return (
        bool(interface.left_out) and interface.first.method != "GET" and not vetting.signs_in(interface.first)
    )


def _topic(interface: Interface) -> str:
    return operation_of(interface.first) or next((step for step in reversed(interface.shape) if step), "")


def _words_of(load: Load) -> list[str]:
    nodes = load.page.tree.css("html, html *:not(script):not(style):not(noscript)")
    return [word for node in nodes for word in node.text(deep=False).split()]


def _data_of(load: Load) -> list[Any]:
    blocks = [node.text() for node in load.page.tree.css("script[type*=json]")]
    state = flatten(load.page.js())
    return [
        *blocks,
        *(v for path, v in state if not is_passing(last_key(path), v, load.document.started)),
    ]
