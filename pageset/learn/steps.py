"""Setup steps and secrets: the calls that hand out a token or a session, and what the user must supply."""

import json
import re
from collections.abc import Collection
from typing import Any

from pageset.heuristics.actions import has_password
from pageset.heuristics.json_walk import expression, last_key
from pageset.heuristics.parts import BROWSERS_OWN, Slot, label_of, operation_of
from pageset.heuristics.tokens import is_credential
from pageset.heuristics.volatile import is_noise, is_opaque
from pageset.heuristics.words import squeezed, words
from pageset.learn.grouping import sample_of
from pageset.learn.model import Env, Interface, Ref, Text, unused
from pageset.learn.sources import header_values, markup_values, pattern_for, selector_source
from pageset.learn.vetting import signs_in, why_unsafe
from pageset.model.traffic import Load, Seen

_SCHEME = re.compile(r"(?:Bearer|Basic|Token|JWT|ApiKey|Key) +", re.IGNORECASE)
_ACCOUNT = re.compile(r"user|login|mail|account|phone|identi|^name$|^log$")
_SHORTEST_TOKEN = 4


def without_scheme(value: str) -> tuple[str, str]:
    scheme = found[0] if (found := _SCHEME.match(value)) else ""
    return scheme, value[len(scheme) :]


class Steps:
    #: Whether a token that cannot be traced is the user's to supply.
    keeps_secrets = True

    def __init__(self) -> None:
        #: In the order in which they must run.
        self.steps: list[Interface] = []
        #: The secrets that were seen, by the name that the recipe gives them. They stay in memory.
        self.env: dict[str, str] = {}

    def secret(self, label: str, value: str) -> Text:
        scheme, secret = without_scheme(value)
        name = next((name for name, known in self.env.items() if known == secret), None)
        if name is None:
            named = "_".join(word for word in words(label) if word != "x" and word.isascii()).upper()
            named = {"AUTHORIZATION": "TOKEN"}.get(named, named or "SECRET")
            # With a prefix, since a shell sets USER and PWD itself.
            self.env[name := unused(f"SITE_{named}", self.env)] = secret
        return Text(filter(None, [scheme, Env(name)]))

    def _selector(self, token: str, seen: Seen) -> tuple[str, Any] | None:
        for path, value in seen.leaves.items():
            if value == token:
                return last_key(path), {"json": expression(path)}
        found = header_values(None, seen.reply)
        if seen.data is None and token in seen.reply.text:
            found |= markup_values(None, seen.reply, [token])
        for source, value in found.items():
            if value == token:
                return source.name, json.loads(source.selector)
        if seen.data is None and is_opaque(token) and (pattern := pattern_for([token], [seen.reply.text])):
            return "token", {"regex": pattern}
        return None

    def supply(self, value: Any, seen: Seen, load: Load, barred: Collection[Seen] = ()) -> Text | None:
        """A value as a field of the earlier call that handed it out."""
        if not isinstance(value, str):
            return None
        scheme, token = without_scheme(value)
        for earlier in load.earlier_than(seen) if len(token) >= _SHORTEST_TOKEN else ():
            # A bundle's name changes with every release, so a key in one is the user's to supply.
            is_bundle = earlier.role == "script" and (
                is_opaque(earlier.url) or len(earlier.reply.body) > 5000
            )
            is_usable = earlier.succeeded and earlier not in barred and not is_bundle
            if is_usable and (found := self._selector(token, earlier)) and self._may_run(earlier, load):
                source = selector_source(self.step(earlier, load), *found)
                return Text(filter(None, [scheme, Ref(source)]))
        return None

    def _may_run(self, seen: Seen, load: Load) -> bool:
        return signs_in(seen) or why_unsafe(seen, load) is None

    def step(self, seen: Seen, load: Load) -> Interface:
        shape, sample = sample_of(load, seen, lambda _: False)
        for known in self.steps:
            same_place = (known.first.method, known.shape) == (seen.method, shape)
            if same_place and operation_of(known.first) == operation_of(seen):
                return known
        step = Interface(shape, [sample], is_step=True)
        step.variant = "form" if seen.role == "page" and seen.method == "GET" else ""
        for slot, value in sample.slots.items():
            step.values[slot] = self._value(step, slot, value)
        self.for_cookies(seen, load, set())
        self.steps.append(step)
        return step

    def _value(self, step: Interface, slot: Slot, value: Any) -> Any:
        seen, load, label = step.first, step.samples[0].load, label_of(slot)
        is_account = has_password(seen) and isinstance(value, str) and _ACCOUNT.search(squeezed(label))
        if is_account and slot[0] != "header":
            return self.secret(label, value)
        if is_credential(label, value):
            is_typed = re.search("pass|pwd|pin|otp", squeezed(label))
            return (None if is_typed else self.supply(value, seen, load)) or self.secret(label, value)
        if slot[0] == "header" and (
            label in BROWSERS_OWN or is_noise(slot, value, seen) or seen.role != "call"
        ):
            step.omitted.add(slot)
        return (self.supply(value, seen, load) if is_opaque(value) else None) or value

    def for_cookies(self, seen: Seen, load: Load, made_anyway: set[Seen]) -> set[str]:
        """Add the steps that set a call's cookies. Gives the names of those that nothing recorded set."""
        names = set(seen.cookies_sent)
        for earlier in load.earlier_than(seen):
            # Chrome's export leaves cookies out, but a login shows by its password.
            is_login = earlier.method == "POST" and has_password(earlier) and earlier.reply.status < 400
            if names & earlier.cookies_set or is_login:
                names -= earlier.cookies_set
                is_other_page = earlier.role == "page" and earlier.method == "GET" and not has_password(seen)
                if not (earlier in made_anyway or is_other_page) and self._may_run(earlier, load):
                    self.step(earlier, load).for_cookies = True
                if is_login:
                    break
        return names


class NoSteps(Steps):
    """For the sets of a crawl. Each starts as a new visitor, and what every visitor is handed is no secret."""

    keeps_secrets = False

    def supply(self, value: Any, seen: Seen, load: Load, barred: Collection[Seen] = ()) -> None:
        return None

    def for_cookies(self, seen: Seen, load: Load, made_anyway: set[Seen]) -> set[str]:
        return set()
