"""Holds a plan against a page that the browser has loaded. It uses no network."""

import re
from collections import deque
from typing import NamedTuple

from pageset.heuristics.parts import BROWSERS_OWN, operation_of, parts_of
from pageset.heuristics.volatile import is_noise, stable_key
from pageset.model.identity import canonical
from pageset.model.planner import LayoutPlan, Planner
from pageset.model.rendering import Checked, Omission
from pageset.model.traffic import Load, Seen, Sent, sent_of
from pageset.model.urls import origin_of


class _Run(NamedTuple):
    planner: Planner
    made: set[Seen]
    #: The calls that the page did not make.
    wrong: list[str]
    omissions: list[Omission]


def _difference(sent: Sent, seen: Seen) -> str:
    """What the browser sent that the plan would not."""
    ours, cookies = parts_of(sent), sent.headers.get("cookie", "")
    names = [
        f'the cookie "{name}"' for name in seen.written if f"{name}={seen.cookies_sent[name]}" not in cookies
    ]
    for slot, value in parts_of(seen).items():
        is_header = slot[0] == "header"
        if is_header and ours.get(slot) != value and slot[1] not in (*BROWSERS_OWN, "accept", "cookie"):
            names.append(f'the header "{slot[1]}"')
        elif not is_header and is_noise(slot, value, seen) and slot[-1] != "_":
            names.append(f'the value "{slot[-1]}"')
    return " or ".join(names[:3])


def _unpaged(sent: Sent) -> Sent:
    """`?id=7&page=1` asks for what `?id=7` does."""
    url = re.sub(r"&page=1(?=&|$)|(?<=\?)page=1(?:&|$)", "", sent.url).removesuffix("?")
    return Sent(sent.role, sent.method, url, sent.headers, sent.body)


def _run(plan: LayoutPlan, load: Load) -> _Run:
    run = _Run(Planner(plan, load.page), set(), [], [])
    recorded = {stable_key(seen): seen for seen in (*load.paged, *load.calls)}
    steps = deque(run.planner.start())
    while steps or (steps := deque(run.planner.conclude())):
        step = steps.popleft()
        sent = sent_of(step.call)
        seen = recorded.get(stable_key(sent)) or (
            None if step.is_further else recorded.get(stable_key(_unpaged(sent)))
        )
        # Only asking tells that a list has ended, where the page knew it otherwise.
        if seen is None and not step.is_further:
            path = sent.url.partition("?")[0].removeprefix(origin_of(sent.url))
            run.wrong.append(f"the plan asks for {operation_of(sent) or path} unlike the page")
        if seen is None or (seen in run.made and step.is_further):
            continue
        run.made.add(seen)
        if not step.is_further and (difference := _difference(sent, seen)):
            run.omissions.append(Omission(sent, seen, difference))
        if seen.succeeded:
            steps += run.planner.take(step, seen.reply)
    return run


def check(plan: LayoutPlan, load: Load) -> Checked:
    """A plan holds if it makes the page's calls and no others, and gives the links that only the browser showed."""
    planner, made, wrong, omissions = _run(plan, load)
    problem = [planner.problem.message] if planner.problem else []
    for seen in load.calls:
        if seen not in made and seen.is_needed:
            return Checked(f"the plan does not make its call {seen.interface}", bool(wrong or problem))
    named = set(map(canonical, planner.links))
    links = [f"the plan misses its link {url}" for url in load.own_links if canonical(url) not in named]
    return Checked(next(iter([*wrong, *problem, *links]), ""), False, omissions, planner.features())
