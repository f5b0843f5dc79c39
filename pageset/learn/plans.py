"""The plan of a crawl's layout: a page kind that only makes the calls and names the links that its samples did."""

import json
from collections.abc import Sequence

from pageset.heuristics.json_walk import keys_of
from pageset.heuristics.patterns import UrlPattern
from pageset.heuristics.shapes import url_shape
from pageset.heuristics.volatile import is_signature
from pageset.learn.checking import check
from pageset.learn.study import Study
from pageset.learn.verifying import differences
from pageset.learn.watching import compile_watch, watched
from pageset.learn.writing import KindWriter, described
from pageset.model.errors import RecipeError
from pageset.model.layout import SAMPLES
from pageset.model.planner import LayoutPlan
from pageset.model.received import Received
from pageset.model.rendering import Checked, Lesson
from pageset.model.traffic import Load, Seen
from pageset.recipes.compiler import compile_recipe


def omit_untraced_headers(study: Study) -> None:
    """A header that cannot be traced is taken for a label until the site shows otherwise, unless it signs."""
    for one in study.interfaces:
        one.omitted |= {slot for slot in one.untraced if slot[0] == "header" and not is_signature(slot)}


def obstacle(study: Study) -> Lesson | None:
    """What keeps a study's calls from being made without a browser."""
    found = []
    for one in study.interfaces:
        for slot in sorted(one.untraced - one.omitted, key=lambda slot: (not is_signature(slot), str(slot))):
            what = (
                "is signed: a script computes"
                if is_signature(slot)
                else "needs a value that cannot be traced:"
            )
            found.append(Lesson(None, f"{one.name} {what} {described(slot)}", is_signature(slot)))
        found += [Lesson(None, f"{one.name}: {one.left_out}", True)] if one.left_out else []
    return max(found, key=lambda lesson: lesson.is_final, default=None)


def common_links(loads: Sequence[Load]) -> list[str]:
    """The links that scripts put on every page, as in a menu."""
    wanted = dict.fromkeys(url for load in loads for url in load.own_links)
    return [url for url in wanted if all(url in load.links for load in loads)]


def scripted_patterns(loads: Sequence[Load]) -> list[UrlPattern]:
    """Of the links that only scripts show, and that differ between pages."""
    common = common_links(loads)
    by_shape: dict[str, list[str]] = {}
    for url in (url for load in loads for url in load.own_links if url not in common):
        by_shape.setdefault(url_shape(url), []).append(url)
    return [UrlPattern(urls) for urls in by_shape.values()]


def _gap_in(checked: Checked) -> str:
    """A clock is no loss, but a site may well insist on a header or a cookie."""
    lacking = (each for each in checked.omissions if not each.difference.startswith("the value"))
    return checked.gap or next((f"{each.seen.interface} sends {each.difference}" for each in lacking), "")


class PlanLearner:
    def study(self, loads: Sequence[Load]) -> Lesson:
        study = Study(loads, leads_to=scripted_patterns(loads))
        omit_untraced_headers(study)
        if found := obstacle(study):
            return found
        study.page_links += common_links(loads)
        for one in study.interfaces:
            # The pager takes over where the browser had no reason to go on, and a crawl has its own limit.
            one.paging = one.paging if one.paging_seen else {}
            one.paging.pop("limit", None)
            one.rows = one.rows if one.paging else None
        kind = KindWriter(study, is_lean=True).kind()
        plan = json.dumps({"kind": kind, **watched(study.interfaces)}, ensure_ascii=False)
        try:
            self.compile(plan)
        except RecipeError as error:
            return Lesson(None, f"its calls cannot be written as a plan: {error}")
        return Lesson(plan)

    def study_and_check(self, loads: Sequence[Load]) -> Lesson:
        """For rendered pages of which a crawl has made no plan. With no site to ask, each must bear the plan out."""
        samples = list(loads[:SAMPLES])
        while (lesson := self.study(samples)).plan:
            plan = self.compile(lesson.plan)
            gaps = ((load, _gap_in(check(plan, load))) for load in loads)
            load, gap = next(((load, gap) for load, gap in gaps if gap), (None, ""))
            if load is None:
                break
            if load in samples or len(samples) > 2 * SAMPLES:
                return Lesson(None, gap)
            samples.append(load)
        return lesson

    def compile(self, plan: str) -> LayoutPlan:
        spec = json.loads(plan)
        recipe = json.dumps({"pages": {"page": spec["kind"]}}, ensure_ascii=False)
        return LayoutPlan(
            compile_recipe(recipe, origin="plan", variables={}, env={}).kinds[0], compile_watch(spec)
        )

    check = staticmethod(check)

    def differ(self, one: Received, other: Received, *, is_token: bool) -> bool:
        first, second = (Seen("call", "GET", reply.url, {}, "", reply) for reply in (one, other))
        if is_token:
            shapes = ({keys_of(path) for path in seen.leaves} for seen in (first, second))
            return first.succeeded != second.succeeded or next(shapes) != next(shapes)
        return bool(differences(first, second))
