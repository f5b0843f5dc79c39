"""A page is told from its samples by the tests that their scripts make."""

import pytest

from pageset.layouts.conditions import condition_features, conditions_in, known_conditions


@pytest.mark.parametrize(
    ("code", "usual", "rare"),
    [
        ("t.views>=1e3&&f()", {"views": 999}, {"views": 1000}),
        ("if (250 < e.offer.price) f()", {"offer": {"price": "250"}}, {"offer": {"price": "250.5"}}),
        ("if (p.text.length > 300) f()", {"text": "Short"}, {"text": "long " * 70}),
        ('"Bundle"===t.kind&&f()', {"kind": "Simple"}, {"kind": "Bundle"}),
        ("p.tags?.includes('sale') && f()", {"tags": ["new"]}, {"tags": ["new", "sale"]}),
        ("/recall|withdrawn/i.test(p.note) && f()", [{"note": "Fine"}], [{"note": "Withdrawn in May"}]),
    ],
)
def test_a_value_on_the_other_side_of_a_test_is_a_new_feature(code, usual, rare):
    sampled = condition_features(conditions_in(code), [usual], "")
    known = known_conditions(sampled)
    assert condition_features(known, [usual], "") == sampled
    assert condition_features(known, [rare], "") - sampled


def test_data_attributes_count_and_tests_of_other_things_do_not():
    conditions = conditions_in(
        "Number(e.dataset.viewCount) > 50 && f(); event.keyCode === 'Enter'; innerWidth < 700"
    )
    few, many = (condition_features(conditions, [{"id": 7}], f'<p data-view-count="{n}">') for n in (5, 51))
    assert len(few) == len(many) == 1 and few != many
