"""Which pages of a layout are rendered, told without a site or a browser."""

import random

from pageset.layouts.policy import alarms, conflicts, decide, take_finding
from pageset.model.layout import Finding, Layout, Question

PLAN = '{"kind": {}}'


def ask(layout, set_id, *features, pages=0, run=1, now=0, can_render=True):
    return decide(layout, Question(set_id, "", "", frozenset(), list(features), pages, can_render), run, now)


def show(layout, set_id, *features, **found):
    assert ask(layout, set_id, *features) == "sample"
    take_finding(layout, set_id, Finding(layout.version, list(features), **{"calls": ["price"]} | found))


def sampled(**found):
    layout = Layout("item", "shop.test/item/{id}", [])
    for set_id in "abc":
        show(layout, set_id, "plain", **found)
    return layout


def planned():
    layout = sampled(browser_adds="price")
    show(layout, "d", "plain", plan=PLAN)
    return layout


def test_three_pages_are_samples_and_the_others_wait():
    layout = Layout("item", "", [])
    assert [ask(layout, set_id) for set_id in "abcd"] == ["sample", "sample", "sample", "wait"]
    assert ask(layout, "b") == "sample"
    assert ask(layout, "d", can_render=False) == "lacking"


def test_a_lease_ends_with_its_run_and_with_time():
    for later in ({"run": 2}, {"now": 121}):
        layout = Layout("item", "", [])
        for set_id in "abc":
            ask(layout, set_id)
        assert ask(layout, "d", **later) == "sample"


def test_a_plan_that_holds_on_a_further_sample_runs_the_rest():
    layout = planned()
    assert (layout.mode, layout.plan, ask(layout, "e", "plain")) == ("plan", PLAN, "run")


def test_pages_that_make_no_calls_need_no_further_sample():
    assert sampled(calls=[]).mode == "plan"


def test_without_a_plan_the_scripts_are_read_only_if_that_found_everything():
    layout = sampled()
    show(layout, "d", gap="price cannot be traced")
    assert layout.mode == "detection"
    layout = sampled(browser_adds="price")
    for set_id in "defgh":
        show(layout, set_id, gap="price cannot be traced")
    assert (layout.mode, layout.why, ask(layout, "i")) == ("browser", "price cannot be traced", "render")


def test_a_new_feature_has_one_page_rendered_while_its_like_wait():
    layout = planned()
    assert [ask(layout, "e", "odd"), ask(layout, "f", "odd"), ask(layout, "g", "plain")] == [
        "sample",
        "wait",
        "run",
    ]
    take_finding(layout, "e", Finding(layout.version, ["odd"], ["price"], plan=PLAN, alarms=["odd"]))
    assert ask(layout, "f", "odd") == "run"


def test_a_gap_has_the_earlier_sets_run_again_unless_the_site_changed():
    layout = planned()
    show(layout, "e", "odd", gap="no recall", alarms=["odd"])
    assert (layout.mode, layout.trusted_from) == ("sampling", layout.version)
    layout = planned()
    show(layout, "e", "odd", gap="no price", alarms=["odd"], changed=True)
    assert (layout.mode, layout.trusted_from, layout.samples) == ("sampling", 0, ["e"])


def test_checks_come_ever_more_rarely():
    layout, checked = planned(), []
    for page in range(1, 2001):
        if ask(layout, str(page), "plain", pages=1) == "sample":
            checked.append(page)
            take_finding(layout, str(page), Finding(layout.version, ["plain"], ["price"], plan=PLAN))
    assert checked == [50, 200, 800, 1800]


def test_false_alarms_silence_all_but_urgent_features():
    layout = planned()
    for number in range(21):
        show(layout, str(number), f"odd {number}", plan=PLAN, alarms=[f"odd {number}"])
    assert alarms(layout, ["odder", "!price http_404"], layout.features) == ["!price http_404"]


def test_a_page_conflicts_if_it_has_the_markers_of_a_call_that_it_lacks():
    layout = sampled(browser_adds="price")
    show(layout, "d", "plain", "recalled", calls=["price", "recall"], plan=PLAN)
    assert conflicts(layout, {"plain", "recalled"}, ["price"]) == ["!conflict recall"]
    assert conflicts(layout, {"plain", "recalled"}, ["price", "recall"]) == []


def test_whatever_the_samples_show_no_page_waits_for_nobody():
    for seed in range(300):
        chance, layout = random.Random(seed), Layout("item", "", [])
        for set_id in map(str, range(60)):
            decision = ask(layout, set_id, chance.choice("ppppq"), pages=chance.randrange(9))
            assert decision != "wait" or layout.leases, seed
            assert decision != "run" or layout.mode == "detection" or layout.plan, seed
            if layout.leases and chance.random() < 0.7:
                found = chance.choice(
                    [{}, {"plan": PLAN}, {"gap": "x"}, {"spoiled": "x"}, {"browser_adds": "x"}]
                )
                take_finding(
                    layout, chance.choice(list(layout.leases)), Finding(layout.version, calls=["a"], **found)
                )


def test_a_call_that_failed_stays_an_alarm_unless_the_sample_saw_it_fail_too():
    layout, failed = planned(), "!answer price says no"
    assert ask(layout, "stale", failed) == "sample"
    take_finding(layout, "stale", Finding(layout.version, ["plain"], ["price"], plan=PLAN, alarms=[failed]))
    assert alarms(layout, [failed], layout.features) == [failed]
    show(layout, "priceless", failed, plan=PLAN, alarms=[failed])
    assert alarms(layout, [failed], layout.features) == []
