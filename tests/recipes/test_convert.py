from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pageset.model.errors import JobError
from pageset.recipes.convert import to_boolean, to_date, to_integer, to_number, to_text


@pytest.mark.parametrize(
    ("printed", "number"),
    [
        ("¥1,299.00", 1299),
        ("1.299,00 €", 1299),
        ("1 299,5 zł", 1299.5),
        ("４５.５元", 45.5),
        ("１，３５０円", 1350),
        ("CHF 1’350.50", 1350.5),
        ("1'234'567", 1234567),
        ("1\u202f299,00\u00a0€", 1299),
        ("₹1,23,456.50", 123456.5),
        ("١٬٢٣٤٫٥", 1234.5),
        ("4.125", 4.125),
        ("0.125 kg", 0.125),
        ("-$5.50", -5.5),
        ("10 - 20 €", 10),
        ("1.2万+", 12000),
        ("3.4k sold", 3400),
        ("5kg", 5),
        ("10%", 10),
        ("-12,5 %", -12.5),
        ("20% off: $8", 8),
        ("500千克", 500),
        ("Price on request", None),
        (float("nan"), None),
        (True, None),
    ],
)
def test_numbers(printed, number):
    assert to_number(printed) == number


def test_the_decimal_mark_settles_what_is_unclear():
    assert (to_number("1.299", ","), to_number("1.299 kg", ".")) == (1299, 1.299)


def test_integers_are_exact_or_absent():
    assert [to_integer(text) for text in ("9007199254740993", "1,024 reviews", "4.5")] == [
        2**53 + 1,
        1024,
        None,
    ]


def test_booleans():
    assert [to_boolean(value) for value in ("Yes", "false", 0, "perhaps")] == [True, False, False, None]


def test_text_of_html():
    assert to_text("<p>a<b>b</b> &amp;</p><p>c<script>d()</script></p>\n") == "ab & c"


@pytest.mark.parametrize(
    ("printed", "iso"),
    [
        ("2026年1月2日", "2026-01-02"),
        ("Reviewed on 3 March 2025", "2025-03-03"),
        ("31/01/2026", "2026-01-31"),
        ("2026-01-02T03:04:05Z", "2026-01-02T03:04:05+00:00"),
        ("2026/1/2 00:30", "2026-01-02T00:30:00"),
        (1767323045000, "2026-01-02T03:04:05+00:00"),
        ("March 3", None),
        ("3 days ago", None),
    ],
)
def test_dates(printed, iso):
    assert to_date(printed) == iso


def test_an_unclear_date_is_never_guessed():
    with pytest.raises(JobError, match="day first or month first"):
        to_date("01/02/2026")
    assert to_date("01/02/2026", "%d/%m/%Y") == "2026-02-01"


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(0, 10**10), st.dates(date(1990, 1, 1), date(2090, 1, 1)))
def test_what_a_shop_prints_is_read_back(cents, day):
    english = f"{cents / 100:,.2f}"
    assert to_number(f"${english}") == to_number(english.translate({44: 46, 46: 44}) + " €") == cents / 100
    assert (
        to_date(f"{day:%B} {day.day}, {day.year}") == to_date(f"{day.year}.{day.month}.{day.day}") == str(day)
    )


@pytest.mark.parametrize(
    ("printed", "zone"),
    [
        ("Tue Jun 10 2025 14:30:00 GMT+0200 (Central European Summer Time)", "+02:00"),
        ("10 June 2025 14:30 UTC-5", "-05:00"),
        ("2025-06-10 14:30 GMT+5:30", "+05:30"),
        ("Tue, 10 Jun 2025 14:30:00 -0700 (PDT)", "-07:00"),
        ("June 10, 2025 2:30 PM EDT", "-04:00"),
        ("Tue Jun 10 14:30:00 CEST 2025", "+02:00"),
        ("2025-06-10 14:30 Europe/Berlin", "+02:00"),
        ("2025-06-10T14:30:00Z", "+00:00"),
        ("2025-06-10 14:30", ""),
    ],
)
def test_a_zone_is_kept(printed, zone):
    assert to_date(printed) == f"2025-06-10T14:30:00{zone}"


def test_a_zone_is_not_guessed():
    assert to_date("10/06/2025 14:30 GMT", "%d/%m/%Y %H:%M %Z") == "2025-06-10T14:30:00+00:00"
    with pytest.raises(JobError, match="CST"):
        to_date("2025-06-10 14:30 CST")
