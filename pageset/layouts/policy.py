"""Decides which pages of a layout are rendered. It is a pure state machine over `Layout`.

    sampling ── a plan holds on a further sample, or no sample asks for anything ──▶ plan
             ── no plan holds, and reading the scripts finds all that the browser does ──▶ detection
             ── neither ──▶ browser

A layout in the mode plan or detection still has a page rendered if it shows a new feature, and now and then as a
check. A gap on such a page takes the layout back to sampling, and its earlier sets run again.
"""

from collections.abc import Collection

from pageset.model.layout import (
    ANSWERED,
    BROWSER,
    CALLED,
    DETECTION,
    EMPTY_PLAN,
    NUMBER,
    PLAN,
    SAMPLES,
    SAMPLING,
    URGENT,
    VALUE,
    Decision,
    Finding,
    Layout,
    Question,
)

# A place that has held this many words, as tags and colours do, tells nothing by a further one.
_WORDS_OF_A_PLACE = 4
_LEASE_SECONDS = 120
_STUDIES_IN_A_ROW = 4
_MOST_SAMPLES = 12
_MOST_FEATURES = 5000
_SHORTEST_STRETCH, _LONGEST_STRETCH = 50, 1000
_FALSE_ALARMS, _FALSE_NUMBERS = 20, 6


def alarms(layout: Layout, features: Collection[str], known: Collection[str]) -> list[str]:
    """The features for whose sake a page is rendered. `known` is the layout's own, as a set.

    If pages with new features keep showing nothing new, only urgent ones count.
    """
    fresh = [feature for feature in features if feature not in known]
    if layout.false_alarms > _FALSE_ALARMS + layout.pages // 50:
        return [feature for feature in fresh if feature[0] == URGENT]
    if layout.false_numbers >= _FALSE_NUMBERS + layout.pages // 200:
        fresh = [feature for feature in fresh if feature[0] != NUMBER]
    places = {feature.partition(VALUE)[0] + VALUE for feature in fresh if VALUE in feature}
    full = tuple(each for each in places if sum(old.startswith(each) for old in known) >= _WORDS_OF_A_PLACE)
    return [feature for feature in fresh if not feature.startswith(full)]


def conflicts(layout: Layout, features: Collection[str], calls: Collection[str]) -> list[str]:
    """Urgent features for the optional calls that a page made without their markers, or lacks although it has them."""
    found = []
    for name in layout.optional:
        markers = layout.markers.get(name, ())
        if markers and sum(marker in features for marker in markers) != len(markers) * (name in calls):
            found.append(f"{URGENT}conflict {name}")
    return found


def decide(layout: Layout, question: Question, run: int, now: float) -> Decision:
    """How a set is to run. One that is told "sample" holds a lease, and others wait for what it shows.

    A lease ends with its set's finding, with its run, or after two minutes.
    """
    layout.leases = {key: lease for key, lease in layout.leases.items() if lease[0] == run and lease[1] > now}
    layout.pages += question.pages
    is_new = layout.inherited or bool(alarms(layout, question.features, set(layout.features)))
    if not question.can_render:
        return "run" if layout.is_trusted and not is_new else "lacking"
    if question.set_id in layout.leases:
        return "sample"
    if layout.mode == BROWSER:
        return "render"
    if layout.mode == SAMPLING or is_new:
        is_wanted = layout.mode == SAMPLING and len(layout.samples) + len(layout.leases) < SAMPLES
        if layout.leases and not is_wanted:
            return "wait"
    elif layout.leases or layout.pages < layout.next_check:
        return "run"
    if layout.is_trusted:
        layout.next_check = layout.pages + min(max(3 * layout.pages, _SHORTEST_STRETCH), _LONGEST_STRETCH)
    layout.leases[question.set_id] = (run, now + _LEASE_SECONDS)
    return "sample"


def take_finding(layout: Layout, set_id: str, found: Finding) -> None:
    """Go on from what a sample showed, if it holds a lease and was rendered for this version."""
    if layout.leases.pop(set_id, None) is None or found.version != layout.version:
        return
    layout.engine = found.engine or layout.engine
    if found.spoiled:
        layout.failures += layout.mode == SAMPLING
        if layout.failures >= _STUDIES_IN_A_ROW:
            _change(layout, BROWSER, found.spoiled)
        return
    gap = found.verdict or found.gap or (found.browser_adds if layout.mode == DETECTION else "")
    holds = not gap and (layout.is_trusted or found.plan is not None)
    if layout.is_trusted and gap:
        _change(layout, SAMPLING, gap)
        # The sets before a change that showed itself had the site as it was.
        if not (found.changed and found.alarms):
            layout.trusted_from = layout.version
    # Samples that keep failing may be from both sides of a change.
    if found.changed or (gap and (layout.inherited or layout.failures == _STUDIES_IN_A_ROW // 2)):
        layout.samples, layout.features, layout.markers, layout.optional = [], [], {}, []
    layout.inherited = False
    _remember(layout, found, holds=holds)
    if layout.is_trusted:
        is_number = all(feature[0] == NUMBER for feature in found.alarms)
        layout.false_alarms += not is_number
        layout.false_numbers += is_number and bool(found.alarms)
        return
    layout.samples.append(set_id)
    layout.failures += bool(gap)
    _conclude(layout, found, gap, holds=holds)


def _conclude(layout: Layout, found: Finding, gap: str, *, holds: bool) -> None:
    is_sampled = len(layout.samples) >= SAMPLES and not layout.leases
    if found.verdict:
        _change(layout, BROWSER, gap)
    elif gap and not layout.browser_adds and is_sampled:
        _change(layout, DETECTION, "the browser found no more than detection")
    elif layout.failures > _STUDIES_IN_A_ROW or len(layout.samples) > _MOST_SAMPLES:
        _change(layout, BROWSER, gap or "its pages keep showing calls that the others did not")
    elif holds and found.plan:
        why = f"only the browser found {layout.browser_adds}" if layout.browser_adds else "its samples' calls"
        _change(layout, PLAN, why, found.plan)
    elif is_sampled and not (layout.browser_adds or layout.markers):
        _change(layout, PLAN, "its pages make no calls", EMPTY_PLAN)


def _change(layout: Layout, mode: str, why: str, plan: str | None = None) -> None:
    layout.mode, layout.why, layout.version, layout.leases = mode, why, layout.version + 1, {}
    if plan:
        layout.plans[str(layout.version)], layout.failures = plan, 0
    if mode == SAMPLING:
        # What held of the old plan says nothing of the next.
        layout.features = [
            each for each in layout.features if not each.startswith((CALLED, f"{URGENT}plan "))
        ]


def _remember(layout: Layout, found: Finding, *, holds: bool) -> None:
    own = {each for each in found.features if holds or not each.startswith(f"{URGENT}plan ")}
    before = set(layout.features)
    for name in layout.markers.keys() - found.calls:
        layout.markers[name] = sorted(set(layout.markers[name]) - own)
        layout.optional += [name] * (name not in layout.optional)
    for name in found.calls:
        if name in layout.markers:
            layout.markers[name] = sorted(own.intersection(layout.markers[name]))
        else:
            layout.markers[name] = sorted(feature for feature in own - before if feature[0] != URGENT)
            layout.optional += [name] * bool(layout.samples)
    # The call may have been that of a page from before a release, so only the answers that the sample got count.
    harmless = [each for each in found.alarms if not each.startswith(ANSWERED)]
    borne_out = [*harmless, *(CALLED + name for name in found.calls)] if holds else []
    layout.features = sorted({*before, *own, *borne_out})[:_MOST_FEATURES]
    layout.browser_adds = layout.browser_adds or found.browser_adds
    layout.detection_adds = layout.detection_adds or found.detection_adds
