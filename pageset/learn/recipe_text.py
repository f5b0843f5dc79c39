"""The whole text of a recipe with one kind: its seeds, its setup, and what its user must know."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from pageset.discover.parts import segments
from pageset.learn.model import Interface
from pageset.learn.study import Study
from pageset.learn.writing import KindWriter
from pageset.model.secrets import Secrets
from pageset.model.urls import host_of, site_of
from pageset.recipes.yaml_text import comment, yaml_lines

_SESSION_COOKIE = re.compile(r"sess|sid|auth|token|login|jwt", re.IGNORECASE)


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


def write_recipe(study: Study, flags: Sequence[str] = (), *, is_draft: bool = False) -> tuple[str, list[str]]:
    """The recipe, and what its user must know. `flags` are those that the pages were loaded with."""
    writer = KindWriter(study)
    for one in study.interfaces if is_draft else ():
        # A draft is edited by hand, so it shows how to pick from a piece of HTML.
        if one.first.data is None and "html" in one.first.reply._header("content-type"):
            writer.fields.setdefault(one, {"text": {"css": "body", "type": "text"}})
    kind = writer.kind()
    active = [one for one in study.interfaces if one not in writer.reasons]
    steps = {step.name: writer.entry(step) for step in needed_steps(study, active)}
    urls = list(dict.fromkeys(load.url for load in study.loads))
    recipe: dict[str, Any] = {"name": urlsplit(urls[0]).hostname, "seeds": [writer.seed(url) for url in urls]}
    recipe |= {"depth": 1} if is_draft else {}
    recipe |= {"setup": steps} if steps else {}
    # A URL that is taken whole does not write its host out.
    if hosts := {
        host_of(one.first.url) for one in active if one.url and site_of(one.first.url) != site_of(urls[0])
    }:
        recipe["hosts"] = sorted(hosts)
    recipe["pages"] = {study.pattern.noun: kind}
    lines = list(yaml_lines(recipe))

    needs = []
    live = "\n".join(line for line in lines if not line.lstrip().startswith("#"))
    if names := [name for name in study.setup.env if f"${{env.{name}}}" in live]:
        needs.append(f"Secrets are not written. Set in the environment: {', '.join(names)}")
    if flags:
        needs.append(f"Learned with {', '.join(flags)}; give the same to a crawl.")
    elif cookies := sorted(filter(_SESSION_COOKIE.search, study.foreign_cookies)):
        needs.append(
            f"The browser had the cookies {', '.join(cookies)}; if they are a login, crawl with --cookies."
        )
    heading = [f"Learned from {len(urls)} page{'s' * (len(urls) > 1)}.", *needs]
    unused_calls = (one.first for one in study.same_everywhere if not _is_a_row_of(one, active))
    if same := dict.fromkeys(urlsplit(seen.url).path for seen in unused_calls):
        heading.append(f"Not kept as data, being the same on every page: {', '.join(list(same)[:12])}")
    text = "\n".join([*(line for note in heading for line in comment(note)), *lines, ""])
    # A secret may also stand under a name that does not look like one.
    secrets = Secrets()
    for name, value in study.setup.env.items():
        if len(value) > 11:
            secrets.add(name, value)
    text = re.sub(r"~secret\.(\w+)~", r"${env.\1}", secrets.mask(text))
    left_out = [f"{one.name} is left out, because {reason}." for one, reason in writer.reasons.items()]
    doubted: dict[str, list[str]] = {}
    for one in active:
        for note in writer.notes(one):
            if "traced" in note or "no end" in note:
                doubted.setdefault(note, []).append(one.name)
    doubts = [f"{', '.join(names)}: {note}" for note, names in doubted.items()]
    refused = dict.fromkeys(
        f"{seen.method} {secrets.mask(urlsplit(seen.url).path)} is not learned, "
        f"because the browser got {seen.reply.status} for it."
        for seen in study.refused
        if seen.reply.status >= 400
    )
    if not (study.page_links or any(one.links for one in active)):
        doubts.append("No links to further pages were found, so give a crawl its pages as seeds.")
    return text, [*left_out, *refused, *doubts, *needs]
