"""Holds a plan against a page that the browser has loaded. It uses no network."""

from collections import deque
from collections.abc import Callable, Iterator

from pageset.heuristics.parts import BROWSERS_OWN, operation_of, parts_of
from pageset.heuristics.resources import path_of
from pageset.heuristics.volatile import as_first_page, is_noise, stable_key
from pageset.model.identity import canonical
from pageset.model.planner import LayoutPlan, Planner, Step
from pageset.model.rendering import Checked, Omission
from pageset.model.traffic import Load, Seen, Sent, sent_of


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


def follow(
    planner: Planner, find: Callable[[Step, Sent], Seen | None]
) -> Iterator[tuple[Step, Sent, Seen | None]]:
    """Goes through a plan on recorded replies, which `find` looks up. Gives each call with its recording."""
    steps, taken = deque(planner.start()), set()
    while steps or (steps := deque(planner.conclude())):
        step = steps.popleft()
        seen = find(step, sent := sent_of(step.call))
        # Only asking tells that a list has ended, where the page knew it otherwise.
        if step.is_further and (seen is None or seen in taken):
            continue
        taken.add(seen)
        yield step, sent, seen
        if seen and seen.succeeded:
            steps += planner.take(step, seen.reply)


def check(plan: LayoutPlan, load: Load) -> Checked:
    """A plan holds if it makes the page's calls and no others, and gives the links that only the browser showed."""
    recorded = {stable_key(seen): seen for seen in (*load.paged, *load.calls)}

    def find(step: Step, sent: Sent) -> Seen | None:
        return recorded.get(stable_key(sent)) or (
            None if step.is_further else recorded.get(stable_key(as_first_page(sent)))
        )

    planner, made, gaps, omissions = Planner(plan, load.page), set(), [], []
    for step, sent, seen in follow(planner, find):
        made.add(seen)
        if seen is None:
            gaps.append(f"the plan asks for {operation_of(sent) or path_of(sent.url)} unlike the page")
        elif not step.is_further and (difference := _difference(sent, seen)):
            omissions.append(Omission(sent, seen, difference))
    gaps += [planner.problem.message] if planner.problem else []
    if lacking := next((seen for seen in load.calls if seen.is_needed and seen not in made), None):
        return Checked(f"the plan does not make its call {lacking.interface}", changed=bool(gaps))
    named = set(map(canonical, planner.links))
    gaps += [f"the plan misses its link {url}" for url in load.own_links if canonical(url) not in named]
    return Checked(gaps[0] if gaps else "", False, omissions, planner.features())
