"""The pace follows how quickly a host answers."""

import random

from pageset.fetch.pacer import Window
from tests.support.site import Reply, page


def sizes(window, seconds, answers):
    """The requests in flight for each answer of a host that takes `seconds(in_flight)`."""
    found = []
    for _ in range(answers):
        found.append(min(window.size, 8))
        window.hear(seconds(found[-1]), 8)
    return found


def test_a_host_that_stays_as_quick_as_it_was_gets_the_ceiling():
    chance = random.Random(1)
    for usual in (0.001, 0.05, 2):
        assert set(sizes(Window(), lambda _, usual=usual: usual * chance.uniform(0.8, 1.5), 2000)) == {8}


def test_a_host_under_strain_gets_less_until_it_recovers():
    window = Window(usual=0.02)
    assert max(sizes(window, lambda in_flight: 0.02 if in_flight < 4 else 1, 500)[30:]) == 4
    assert sizes(window, lambda _: 0.02, 60)[-1] == 8


def test_a_host_that_has_become_slow_by_itself_gets_the_ceiling_back():
    assert sizes(Window(usual=0.005), lambda _: 0.5, 80)[-1] == 8


def test_a_crawl_eases_off(site, crawl):
    busy = []

    def answer(_):
        busy.append(site.in_flight)
        return Reply(page(), delay=0.02 if site.in_flight < 4 else 0.6)

    site["/p"] = answer
    assert len(crawl("/p?n={1-90}")) == 90
    # At the ceiling, each would meet seven others.
    assert sum(busy[20:]) / 70 < 5
