"""Amounts and currencies in text."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pageset.discover.words import word_list, word_set
from pageset.recipes.convert import to_number

_CODES = word_set(
    """AED ARS AUD AZN BAM BDT BGN BHD BOB BRL BYN CAD CHF CLP CNY COP CRC CZK DKK DOP DZD EGP EUR GBP GEL
    GHS GTQ HKD HRK HUF IDR ILS INR IQD IRR ISK JOD JPY KES KRW KWD KZT LBP LKR MAD MDL MKD MXN MYR NGN NOK
    NPR NZD OMR PEN PHP PKR PLN PYG QAR RON RSD RUB SAR SEK SGD THB TND TRY TWD UAH USD UYU UZS VND ZAR"""
)
_SIGNS = dict(
    pair.split("=")
    for pair in word_list(
        """€=EUR Euro=EUR £=GBP ₹=INR ₽=RUB ₴=UAH ₺=TRY TL=TRY ₩=KRW 원=KRW ₪=ILS ₫=VND đ=VND ฿=THB ₱=PHP ₦=NGN
    ₸=KZT тг=KZT 円=JPY US$=USD C$=CAD CA$=CAD CDN$=CAD A$=AUD AU$=AUD NZ$=NZD HK$=HKD S$=SGD NT$=TWD
    R$=BRL MX$=MXN zł=PLN Kč=CZK Ft=HUF lei=RON Lei=RON лв=BGN грн=UAH kn=HRK Kn=HRK Rp=IDR RM=MYR
    RMB=CNY Fr.=CHF ر.س=SAR د.إ=AED S/=PEN"""
    )
)
# These stand for several currencies, and the country tells which.
_SHARED = {
    "$": "us=USD ca=CAD au=AUD nz=NZD mx=MXN cl=CLP ar=ARS sg=SGD hk=HKD tw=TWD uy=UYU",
    "kr": "se=SEK sv=SEK no=NOK nb=NOK dk=DKK da=DKK is=ISK",
    "¥": "jp=JPY ja=JPY cn=CNY zh=CNY",
    "￥": "jp=JPY ja=JPY cn=CNY zh=CNY",
    "元": "cn=CNY tw=TWD hk=HKD",
    "Rs": "in=INR pk=PKR lk=LKR np=NPR",
    "руб": "ru=RUB by=BYN",
    "р.": "ru=RUB by=BYN",
}
_BY_COUNTRY = {mark: dict(pair.split("=") for pair in pairs.split()) for mark, pairs in _SHARED.items()}
_MARK = "|".join(
    map(re.escape, sorted([*_CODES, *_SIGNS, *_SHARED, "US $", "C $", "AU $"], key=len, reverse=True))
)
_NUMBER = r"\d{1,3}(?:(?:[.,'’ ]\d{3})+|(?:,\d\d)+,\d{3})(?:[.,]\d\d?)?(?!\d)|\d{1,9}(?:[.,]\d\d?)?(?!\d)"
_AMOUNT = re.compile(
    rf"(?<![A-Za-z])({_MARK})\.? ?({_NUMBER})|(?<![\w.,])({_NUMBER})(?:[.,][-–—]+)? ?({_MARK})(?![A-Za-zа-я])"
)
_BARE = re.compile(rf"(\D{{0,20}}?)({_NUMBER})(?:[.,:]?[-–—]+)?\W{{0,2}}")
_ANY_MARK = re.compile(rf"(?<![A-Za-z])(?:{_MARK})(?![A-Za-z])")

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


def joined(text: str) -> str:
    """The texts of several elements as one, in which a price that was cut in parts is whole again."""

    def whole(found: re.Match[str]) -> str:
        thousands = found.string[max(0, found.start() - 4) : found.start()][:1] == "."
        mark = found[1] if found[1] in (".", ",") else "," if thousands else "."
        return f"{mark}{found[2]}{' €' * (found[1] == '€')}"

    text = " ".join(text.replace(GAP, "\0").split()).replace("\0", GAP)
    return " ".join(_CENTS.sub(whole, text).split())


def _value(digits: str) -> float | None:
    # `_NUMBER` allows two decimals at most, so any other mark parts thousands.
    whole, cents = (
        (found[1], found[2]) if (found := re.fullmatch(r"(.*)[.,](\d\d?)", digits)) else (digits, "0")
    )
    return float(f"{re.sub(r'[^0-9]', '', whole) or 0}.{cents}") or None


def amounts(text: str) -> Iterator[Amount]:
    """Each amount that has a currency beside it. Zero is a placeholder, and no amount."""
    start = 0
    for found in _AMOUNT.finditer(text):
        if value := _value(found[2] or found[3]):
            yield Amount(value, found[1] or found[4], text[start : found.start()], text[found.end() :])
        start = found.end()


def bare_amount(text: str) -> Amount | None:
    """The amount of a text that is little but a number."""
    found = _BARE.fullmatch(text)
    value = found and "%" not in text and _value(found[2])
    return Amount(value, None, found[1], "") if found and value else None


def price_of(value: Any) -> float | None:
    """The price in a field of some data."""
    if isinstance(value, str) and len(value) > 60:
        return None
    number = to_number(value)
    return number if number and 0 < number < 1e12 else None


def mark_in(text: Any) -> str | None:
    found = _ANY_MARK.search(text) if isinstance(text, str) else None
    return found[0] if found else None


def currency_of(mark: Any, countries: tuple[str, ...] = ()) -> str | None:
    """The ISO 4217 code for a code or a sign. A sign that several share needs a country that uses it."""
    if not isinstance(mark, str):
        return None
    mark = mark.replace(" ", "")
    if mark in _BY_COUNTRY:
        return next((_BY_COUNTRY[mark][each] for each in countries if each in _BY_COUNTRY[mark]), None)
    if mark in _SIGNS:
        return _SIGNS[mark]
    is_code = mark.upper() in _CODES or re.fullmatch("[A-Z]{3}", mark)
    return mark.upper().replace("RUR", "RUB") if is_code else None
