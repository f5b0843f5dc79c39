"""Numbers, amounts and currencies in text. What differs by currency or by country comes from Babel's CLDR data."""

import math
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any, NamedTuple

from pageset.model.errors import UsageError

_SIGNS = dict(
    re.findall(
        r"(\S+)=(\w+)",
        """€=EUR Euro=EUR £=GBP ₹=INR ₽=RUB ₴=UAH ₺=TRY TL=TRY ₩=KRW 원=KRW ₪=ILS ₫=VND đ=VND ฿=THB ₱=PHP ₦=NGN
        ₸=KZT тг=KZT 円=JPY US$=USD C$=CAD CA$=CAD CDN$=CAD A$=AUD AU$=AUD NZ$=NZD HK$=HKD S$=SGD NT$=TWD
        R$=BRL MX$=MXN zł=PLN Kč=CZK Ft=HUF lei=RON Lei=RON лв=BGN грн=UAH kn=HRK Kn=HRK Rp=IDR RM=MYR
        RMB=CNY Fr.=CHF ر.س=SAR د.إ=AED د.ك=KWD KD=KWD S/=PEN""",
    )
)
# Each of these stands for several currencies, of which the country picks one. Any dollar or peso may be a "$".
_SHARED = {
    "$": "",
    "kr": "SEK NOK DKK ISK",
    **dict.fromkeys("¥￥", "JPY CNY"),
    "元": "CNY TWD HKD",
    "Rs": "INR PKR LKR NPR MUR",
    **dict.fromkeys(("руб", "р."), "RUB BYN"),
}
# In running text these codes are more often words or brands.
_LOOKALIKES = "ALL|AMD|CUP|MOP|SOS|TOP|TMT|SSP|STN|SDG|RWF|X.."
_NUMBER = r"\d{1,3}(?:(?:[.,'’ ]\d{3})+|(?:,\d\d)+,\d{3})(?:[.,]\d\d?)?(?!\d)|\d{1,9}(?:[.,]\d{1,3})?(?!\d)"
#: A number as a price is written.
NUMBER = re.compile(_NUMBER.replace("’ ]", "’ \u00a0\u202f]"))
_MARKS = sorted(each.rstrip(".") for each in (*_SIGNS, *_SHARED) if len(each) == 1 or "$" not in each)
_ANY_MARK = (
    f"[{''.join(each for each in _MARKS if len(each) == 1 and each not in 'đр')}]"
    rf"|\b(?:[A-Z]{{3}}|{'|'.join(re.escape(each) for each in _MARKS if len(each) > 1)})\b\.?"
)
#: It only tells that a text shows a price. Any three capitals do for a code, which spares a crawl loading the list.
PRICE = re.compile(rf"(?:{_ANY_MARK})\s?\d|\d\s?(?:{_ANY_MARK}|đ\b|р\.)")
_BARE = re.compile(rf"(\D{{0,20}}?)({_NUMBER})(?:[.,:]?[-–—]+)?\W{{0,2}}")
_MACHINE_NUMBER = re.compile(r"[-+]?(?:\d{1,100}(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,2})?")
_NEGATIVE = re.compile(r"(?:^|\s)[^\w\s]?[-−][^\w\s]?\d")
_MULTIPLIERS = {"k": 10**3, "K": 10**3, "M": 10**6, "千": 10**3, "万": 10**4, "萬": 10**4, "亿": 10**8}
_MULTIPLIED = re.compile(rf"\D*(\d+(?:[.,]\d{{1,2}})?)([{''.join(_MULTIPLIERS)}])(?![A-Za-z克米瓦])")
# As in Swiss prices, Arabic, and with the thin spaces of French.
_GROUP_MARK = re.compile(r"(?<=\d)['’‘ʼ´`٬\u00a0\u2009\u202f](?=\d{3}(?!\d))")
_WIDE_MARKS = str.maketrans("．٫－，", "..-,")
_PERCENTAGE = re.compile(r"\d[\d.,]*\s*%")

#: Stands between the texts of two elements.
GAP = "\x1f"
# Cents are often an element of their own, with or without a mark before them.
_CENTS = re.compile(
    rf"(?<=\d)(?<![.,]\d\d)[ {GAP}]*(?:([.,€])[ {GAP}]*|{GAP}[ {GAP}]*)(\d\d)(?![\d%]|[.,]\d| ?%)"
)


class Amount(NamedTuple):
    value: float
    #: The currency as it was written.
    mark: str | None
    before: str
    after: str


@cache
def _codes() -> frozenset[str]:
    """The currencies that some country has used since 2015."""
    from babel.core import get_global

    listed: Any = get_global("territory_currencies")
    return frozenset(
        code
        for each in listed.values()
        for code, _, end, is_tender in each
        if is_tender and (end is None or end[0] >= 2015)
    )


def checked_currency(given: str | None) -> str | None:
    """The code that a user typed."""
    if given is None or (code := given.strip().upper()) in _codes():
        return given and code
    raise UsageError(f"--currency takes an ISO 4217 code such as USD, not {given!r}")


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Finds a currency's mark, and an amount with one."""
    codes = (code for code in sorted(_codes()) if not re.fullmatch(_LOOKALIKES, code))
    signs = sorted([*_SIGNS, *_SHARED, "US $", "C $", "AU $"], key=len, reverse=True)
    mark = f"(?=[A-Z]{{3}})(?:{'|'.join(codes)})|{'|'.join(map(re.escape, signs))}"
    # In "Pixel 8 $499" the sign belongs to the number that it touches, and in "8 € 4.99" to the one with decimals.
    is_next = rf"(?:{mark})\d|(?<![.,]\d\d )(?:{mark}) \d+[.,]\d+(?![\d.,]* ?(?:{mark}))"
    after = rf"(?<![\w.,])({_NUMBER})(?:[.,][-–—]+)?(?: (?!{is_next}))?({mark})(?![A-Za-zа-я])"
    amount = re.compile(rf"(?<![A-Za-z])({mark})\.? ?({_NUMBER})|{after}")
    return re.compile(rf"(?<![A-Za-z])(?:{mark})(?![A-Za-z])"), amount


def minor_digits(currency: str | None) -> int:
    """How many decimals a currency has: 2 for EUR and if it is unknown, 0 for JPY, 3 for KWD."""
    from babel.numbers import get_currency_precision

    return get_currency_precision(currency) if currency else 2


@lru_cache(maxsize=256)
def _locale_of(country: str) -> Any:
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(f"und_{country.upper()}")
    except (UnknownLocaleError, ValueError):
        return None


def _decimal_mark(digits: str, currency: str | None) -> str | None:
    """Three digits behind a mark are thousands, but not after a zero, nor in a currency that has three decimals."""
    if found := re.match(r"0([.,])\d|\d{4,}([.,])\d{3}$", digits):
        return found[1] or found[2]
    if currency and re.search(r"[.,]\d{3}$", digits) and minor_digits(currency) == 3:
        if {",", "."} <= set(digits):
            return digits[-4]
        # A currency's code begins with that of its country.
        locale = _locale_of(currency[:2])
        return str(locale.number_symbols["latn"]["decimal"]) if locale else "."
    return None


def number_of(value: Any, decimal_mark: str | None = None) -> Decimal | None:
    """The first number in a value: `1.299,00 €` is 1299, `KWD 12.500` is 12.5, and `3.4k` is 3400."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    if not isinstance(value, str):
        return Decimal(value) if isinstance(value, int) or math.isfinite(value) else None
    text = _GROUP_MARK.sub("", value.strip()[:200].translate(_WIDE_MARKS))
    text = text if text.isascii() else re.sub(r"\d", lambda digit: str(int(digit[0])), text)
    if decimal_mark != "," and _MACHINE_NUMBER.fullmatch(text):
        return Decimal(text)
    if short := _MULTIPLIED.match(text):
        amount: Decimal | None = Decimal(short[1].replace(",", ".")) * _MULTIPLIERS[short[2]]
    else:
        from price_parser import Price

        if not decimal_mark and (digits := re.search(r"\d[\d.,]*\d", text)):
            decimal_mark = _decimal_mark(digits[0], currency_of(mark_in(text)))
        # The parser passes over a percentage, as it should beside a price but not where that is all there is.
        if not re.search(r"\d", _PERCENTAGE.sub("", text)):
            text = text.replace("%", " ")
        amount = Price.fromstring(text, decimal_separator=decimal_mark).amount
    sign = _NEGATIVE.search(text)
    return -amount if amount and sign and not re.search(r"\d", text[: sign.start()]) else amount


def joined(text: str) -> str:
    """The texts of several elements as one, in which a price that was cut in parts is whole again."""

    def whole(found: re.Match[str]) -> str:
        thousands = found.string[max(0, found.start() - 4) : found.start()][:1] == "."
        mark = found[1] if found[1] in (".", ",") else "," if thousands else "."
        return f"{mark}{found[2]}{' €' * (found[1] == '€')}"

    text = " ".join(text.replace(GAP, "\0").split()).replace("\0", GAP)
    # "out of 5" and "100,50 €" are not 5 100,50 €.
    return " ".join(re.sub(rf"(?<=\d) ?{GAP}[ {GAP}]*(?=\d)", " · ", _CENTS.sub(whole, text)).split())


@lru_cache(maxsize=4096)
def _written(digits: str, mark: str | None) -> float:
    # A sign after it keeps "1.299" from being read as a program would write it.
    return float(number_of(f"{digits} {currency_of(mark) or '€'}") or 0)


def amounts(text: str) -> Iterator[Amount]:
    """Each amount that has a currency beside it."""
    start = 0
    for found in _patterns()[1].finditer(text):
        mark = found[1] or found[4]
        yield Amount(
            _written(found[2] or found[3], mark),
            mark,
            text[start : found.start()],
            text[found.end() : found.end() + 500],
        )
        start = found.end()


def bare_amount(text: str) -> Amount | None:
    """The amount of a text that is little but a number."""
    found = _BARE.fullmatch(text)
    value = found and "%" not in text and _written(found[2], None)
    return Amount(value, None, found[1], "") if found and value else None


def price_of(value: Any) -> float | None:
    """The price in a field of some data, where zero is a placeholder."""
    number = None if isinstance(value, str) and len(value) > 60 else number_of(value)
    return float(number) if number and 0 < number < 1e12 else None


def mark_in(text: Any) -> str | None:
    found = _patterns()[0].search(text) if isinstance(text, str) else None
    return found[0] if found else None


@lru_cache(maxsize=256)
def _local_currency(sign: str, country: str) -> str | None:
    from babel.numbers import get_currency_symbol, get_territory_currencies

    for code in get_territory_currencies(country.upper()):
        locale = None if _SHARED[sign] else _locale_of(country)
        if code in _SHARED[sign] or (locale and sign in get_currency_symbol(code, locale)):
            return str(code)
    return None


def currency_of(mark: Any, countries: tuple[str, ...] = ()) -> str | None:
    """The ISO 4217 code for a code or a sign. A sign that several share needs a country that uses it."""
    if not isinstance(mark, str):
        return None
    mark = mark.replace(" ", "")
    if mark in _SHARED:
        return next(filter(None, (_local_currency(mark, each) for each in countries if len(each) == 2)), None)
    if mark in _SIGNS:
        return str(_SIGNS[mark])
    is_code = re.fullmatch("[A-Z]{3}", mark) or (len(mark) == 3 and mark.upper() in _codes())
    return str(mark).upper().replace("RUR", "RUB") if is_code else None
