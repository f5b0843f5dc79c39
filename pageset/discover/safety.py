"""Words that show that a request may change something. A GET can fill a cart or end a session."""

import re
from collections.abc import Mapping
from functools import lru_cache

from pageset.discover.words import split_extension, split_url, squeezed, word_set, words

# What belongs to a visitor's session, in the languages of the larger shop systems.
PERSONAL = word_set(
    """cart carts minicart basket trolley checkout wishlist wishlists wish watchlist favorite favorites
    favourite favourites fav compare login logon logout logoff signin signout signup register registration
    unsubscribe oauth warenkorb merkzettel merkliste wunschliste wunschzettel kasse abmelden anmelden
    panier deconnexion connexion carrito carro cesta carrello carrinho koszyk kosik winkelwagen winkelmand
    varukorg handlekurv kurv ostoskori sepet sepetim korzina uitloggen inloggen wyloguj favoritos favoris
    preferiti uenc"""
)
_VERBS = word_set(
    """add remove delete del destroy update save vote upvote downvote like unlike dislike follow unfollow
    subscribe buy submit toggle clear reset cancel confirm send create edit insert claim redeem apply
    accept approve reject reserve pay purchase bookmark helpful increment incr dismiss revoke activate
    deactivate enable disable share notify beacon ping pixel impression tracking telemetry analytics
    ajouter supprimer click clk goto redirect slredirect"""
)
# These are also nouns: /track/12 names a track.
_VERBS_OR_NOUNS = word_set("set track log report record flag mark switch change collect hit join block")
_READS = word_set(
    """get load fetch list count counts query show is has check status stats summary info also may"""
)
_FILLERS = word_set(
    """to from my me 2 a the item items product products goods ajax api user users shop store vender
    shopping account customer member now all list review reviews comment comments page index do action
    quick session currency language lang locale country region view email password address newsletter
    order coupon friend id abuse new v"""
)
_GLUED = re.compile(
    r"(?:add|remove|delete|del|move|update|save)(?:item|product)?(?:to|2|from)?(?:my)?"
    r"(?:cart|basket|bag|wish|fav|compar|list$)|(?:log|sign)(?:out|off)(?!let|door|fit|ice|er)"
    r"|(?:log|sign)(?:in|up)(?:form)?$|^(?:un)?subscribe|trace$|logger$"
    r"|(?:shopping|shop|my|view|mini|ajax)(?:cart|basket|bag)$|buynow"
    r"|^(?:set|select|change|switch)(?:currency|lang|locale|country|store|region|city|cookie)"
    r"|^(?:make|place)(?:best)?(?:bid|offer|order)"
)
_ROUTING = word_set(
    """a act action cmd command controller do event fn func function functionid m method mode module op
    operation page mainpage r route task view wcajax dispatch fuseaction type"""
)
# A link that carries a one-time token, or that sets a preference, acts when it is opened.
_ACTING_KEYS = word_set(
    """wpnonce nonce formkey csrf csrftoken sesskey token authenticitytoken currency currencycode
    idcurrency fromstore wmccurrency newlanguage"""
)
_SCRIPT_EXTENSIONS = word_set("php do action asp aspx ashx jsp cfm cgi")
_ACTION_LABEL = re.compile(
    r"(?:log|sign) ?(?:out|off|in|up)|add to .{0,24}|(?:remove|delete)(?: (?:this|item|from|my)\b.{0,24})?"
    r"|buy(?: it)? now|(?:un)?(?:subscribe|follow|like)|(?:up|down)?vote(?: up| down)?|report(?: abuse)?"
    r"|helpful|save for later|check ?out|in den warenkorb|abmelden|ajouter au panier"
    r"|加入购物车|退出|注销|删除|关注|收藏",
    re.IGNORECASE,
)
_ACTING_ATTRIBUTES = word_set(
    """data-method data-turbo-method data-remote data-confirm data-turbo-confirm data-post up-method
    hx-confirm hx-post hx-put hx-patch hx-delete"""
)
_ACTING_CLASS = re.compile(r"add[-_]?to[-_]?(?:cart|bag|basket|wish|fav|compar)|(?:log|sign)[-_]?out", re.I)
_PERSONAL_CLASS = re.compile(r"(?<![a-z])(?:mini)?(?:cart|basket|wishlist|checkout|login)(?![a-z])", re.I)


@lru_cache(maxsize=8192)
def _in_name(name: str, strict: bool, names_a_thing: bool = False) -> str | None:
    """The action word of a segment or parameter. Without `strict`, a slug such as garden-cart has none."""
    stem, extension = split_extension(name)
    found = [word for word in words(stem) if not word.isdigit()]
    if (strict or len(found) <= 5) and (glued := _GLUED.search("".join(found))):
        return glued[0]
    verbs = _VERBS if names_a_thing and len(found) == 1 else _VERBS | _VERBS_OR_NOUNS
    hits = [word for word in found if word in PERSONAL or word in verbs]
    if not hits or found == ["block"]:
        return "bag" if found == ["bag"] else None
    if all(word in hits or word in _FILLERS for word in found):
        return hits[0]
    is_code = extension in _SCRIPT_EXTENSIONS or (stem != stem.lower() and stem.count("-") <= 1)
    if (strict or is_code) and (phrase := re.search(r"\b(?:add to|remove from)\b", " ".join(found))):
        return phrase[0]
    if not (strict or is_code) or len(found) > 5:
        return None
    reads = not _READS.isdisjoint(found)
    return next(
        (w for w in hits if w in PERSONAL or (not reads and (w in _VERBS or w == found[0]))),
        None,
    )


@lru_cache(maxsize=4096)
def action_in_url(url: str, *, call: bool, innocent: tuple[str, ...] = ()) -> str | None:
    """The word that makes a URL unsafe to request. `innocent` segments, such as the page's slug, never do."""
    _, segments, pairs = split_url(url)
    for index, segment in enumerate(segments):
        names_a_thing = segments[index + 1][:1].isdigit() if index + 1 < len(segments) else False
        if (word := _in_name(segment, call, names_a_thing)) and split_extension(segment)[0] not in innocent:
            return word
    for name, value in pairs:
        key = squeezed(name)
        if not call and (key in _ACTING_KEYS or name == "___store"):
            return name
        if key in _ROUTING or key.endswith("action"):
            for part in value.split("/"):
                if word := _in_name(part, True):
                    return word
        if (word := _in_name(name, False, True)) and value not in ("0", "false"):
            return word
    return None


def action_in_element(attributes: Mapping[str, str | None], label: str, *, call: bool) -> str | None:
    """The attribute, class or label that makes an element unsafe to act on."""
    for name in _ACTING_ATTRIBUTES.intersection(attributes):
        if (attributes[name] or "").lower() not in ("get", "false"):
            return name
    naming = f"{attributes.get('id') or ''} {attributes.get('class') or ''}"
    found = _ACTING_CLASS.search(naming) or (_PERSONAL_CLASS.search(naming) if call else None)
    found = found or _ACTION_LABEL.fullmatch(" ".join(label[:200].split()))
    return found[0] if found else None
