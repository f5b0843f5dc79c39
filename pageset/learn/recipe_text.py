"""The whole text of a recipe: its seeds, its setup, its kinds, and what its user must know."""

import re
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

from pageset.heuristics.parts import segments
from pageset.heuristics.tokens import is_credential, names_a_session
from pageset.learn.model import Env, Interface, unused
from pageset.learn.steps import Steps
from pageset.learn.study import Study
from pageset.learn.writing import KindWriter
from pageset.model.secrets import Secrets
from pageset.model.urls import host_of, site_of
from pageset.recipes.yaml_text import Entry, comment, yaml_lines


def _is_a_row_of(common: Interface, interfaces: Sequence[Interface]) -> bool:
    """A row that all samples share, such as a tag, gives a call that `each` makes all the same."""
    steps = segments(common.first.url)
    return any(
        one.each
        and len(one.shape) == len(steps)
        and all(fixed in (None, step) for fixed, step in zip(one.shape, steps, strict=True))
        for one in interfaces
    )


def needed_steps(study: Study, interfaces: Sequence[Interface]) -> list[Interface]:
    """The steps that set cookies, and those whose fields are used."""
    kept: list[Interface] = []
    for step in reversed(study.setup.steps):
        is_used = any(ref.source.owner is step for one in (*interfaces, *kept) for ref in one.refs())
        if is_used or step.for_cookies:
            kept.insert(0, step)
    return kept


def _kind_notes(study: Study, writer: KindWriter) -> list[str]:
    """What a user must know of one kind."""
    notes = [f"{one.name} is left out, because {reason}." for one, reason in writer.reasons.items()]
    if writer.render:
        notes.append(
            f"Pages of the kind {study.name} are rendered, so a crawl needs a browser: {writer.render}."
        )
    notes += dict.fromkeys(
        f"{seen.method} {urlsplit(seen.url).path} is not learned, because the browser got {seen.reply.status} for it."
        for seen in study.refused
        if seen.reply.status >= 400
    )
    doubted: dict[str, list[str]] = {}
    for one in writer.active:
        for note in writer.notes(one):
            if "traced" in note or "no end" in note:
                doubted.setdefault(note, []).append(one.name)
    return notes + [f"{', '.join(names)}: {note}" for note, names in doubted.items()]


def _needs(studies: Sequence[Study], lines: Sequence[str], flags: Sequence[str]) -> list[str]:
    """What a crawl must be given besides the recipe."""
    needs = []
    live = "\n".join(line for line in lines if not line.lstrip().startswith("#"))
    if names := [name for name in studies[0].setup.env if f"${{env.{name}}}" in live]:
        needs.append(f"Secrets are not written. Set in the environment: {', '.join(names)}")
    foreign = {name for study in studies for name in study.foreign_cookies}
    if flags:
        needs.append(f"Learned with {', '.join(flags)}; give the same to a crawl.")
    elif cookies := sorted(filter(names_a_session, foreign)):
        needs.append(
            f"The browser had the cookies {', '.join(cookies)}; if they are a login, crawl with --cookies."
        )
    return needs


def seed_of(url: str, steps: Steps) -> str:
    """A URL as a recipe's seed: it is no pattern, and a secret in it comes from the environment."""

    def hidden(found: re.Match[str]) -> str:
        if not is_credential(found[2], value := unquote(found[3])):
            return found[0]
        parts = steps.secret(found[2], value)
        return found[1] + "".join(
            f"${{env.{part.name}}}" if isinstance(part, Env) else str(part) for part in parts
        )

    return re.sub(r"([?&]([^=&#]+)=)([^&#]+)", hidden, url.replace("{", "%7B").replace("}", "%7D"))


def as_text(recipe: dict[str, Any], heading: Iterable[str]) -> str:
    return "\n".join([*(line for note in heading for line in comment(note)), *yaml_lines(recipe), ""])


def with_variables(text: str) -> str:
    """Each masked secret becomes a variable of the environment."""
    return re.sub(r"~secret\.(\w+)~", r"${env.\1}", text)


def write_recipe(
    studies: Sequence[Study], flags: Sequence[str] = (), *, is_draft: bool = False
) -> tuple[str, list[str]]:
    """The recipe, with a kind for each study, and what its user must know. The studied pages are its seeds.

    `flags` are those that the pages were loaded with.
    """
    writers = {study: KindWriter(study) for study in studies}
    first, writer = next(iter(writers.items()))
    for one in first.interfaces if is_draft else ():
        # A draft is edited by hand, so it shows how to pick from a piece of HTML.
        if one.first.data is None and "html" in one.first.reply.header("content-type"):
            writer.fields.setdefault(one, {"text": {"css": "body", "type": "text"}})
    # Setup belongs to the whole recipe, so a step has the fields that any kind takes from it.
    for step in first.setup.steps:
        for each in writers.values():
            if step in each.fields:
                each.fields[step] = writer.fields.setdefault(step, {})
    kinds: dict[str, Any] = {}
    for study, each in writers.items():
        why = [f"Rendered, because {each.render}."] if each.render else []
        kinds[unused(study.name, kinds)] = Entry(each.kind(), why)
    active = [one for each in writers.values() for one in each.active]
    steps = {step.name: writer.entry(step) for step in needed_steps(first, active)}
    urls = list(dict.fromkeys(load.url for study in studies for load in study.loads))
    recipe: dict[str, Any] = {
        "name": urlsplit(urls[0]).hostname,
        "seeds": [seed_of(url, first.setup) for url in urls],
    }
    recipe |= {"depth": 1} if is_draft else {"strict": True}
    recipe |= {"setup": steps} if steps else {}
    # A URL that is taken whole does not write its host out.
    if hosts := {
        host_of(one.first.url) for one in active if one.url and site_of(one.first.url) != site_of(urls[0])
    }:
        recipe["hosts"] = sorted(hosts)
    recipe["pages"] = kinds
    needs = _needs(studies, list(yaml_lines(recipe)), flags)
    heading = [f"Learned from {len(urls)} page{'s' * (len(urls) > 1)}.", *needs]
    common = (one for study in studies for one in study.same_everywhere if not _is_a_row_of(one, active))
    if same := dict.fromkeys(urlsplit(one.first.url).path for one in common):
        heading.append(f"Not kept as data, being the same on every page: {', '.join(list(same)[:12])}")
    # A secret may also stand under a name that does not look like one.
    secrets = Secrets()
    for name, value in first.setup.env.items():
        if len(value) > 11:
            secrets.add(name, value)
    notes = [secrets.mask(note) for study, each in writers.items() for note in _kind_notes(study, each)]
    if not (any(study.page_links for study in studies) or any(one.links for one in active)):
        notes.append("No links to further pages were found, so give a crawl its pages as seeds.")
    return with_variables(secrets.mask(as_text(recipe, heading))), [*notes, *needs]
