"""What the words of a request say that it does. A GET can fill a cart or end a session.

No list knows every language, so a session's safety does not rest on them: see vouching.py.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from pageset.heuristics.parts import label_of, request_of
from pageset.heuristics.words import leading_route, split_extension, split_url, squeezed, word_set, words
from pageset.model.traffic import Sent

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
    ajouter supprimer terminate invalidate click clk goto redirect slredirect"""
)
# These are also nouns: /track/12 names a track.
_VERBS_OR_NOUNS = word_set("set track log report record flag mark switch change collect hit join block")
_LOOKS = word_set(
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
SCRIPT_EXTENSIONS = word_set("php do action asp aspx ashx jsp cfm cgi")
OVERRIDES = re.compile(r"x-(?:http-)?method(?:-override)?|_method", re.IGNORECASE)
# These end a session wherever they stand, though not inside a longer name.
_LEAVING = word_set("logout logoff signout abmelden deconnexion uitloggen wyloguj unsubscribe")
_LOCALE = re.compile(r"[a-z]{2}(?:[-_][a-zA-Z]{2})?|#")

READS = word_set(
    "get list search query queries find fetch load read lookup filter browse more detail details"
)
CHECKS = word_set("get count status summary info mini current is has check contents")
#: What a site says of its items, and what its visitors add to that.
FACTS = word_set(
    """price prices pricing stock inventory availability description spec specs specifications related similar
    recommendations faq offers listing catalog catalogue feed results tab shipping delivery warranty variants
    variation attributes sellers summary preis bestand lager prix precio preco prezzo prijs"""
)
CONTRIBUTIONS = word_set(
    """review reviews comment comments rating ratings questions answers bewertungen rezensionen avis opiniones
    resenas avaliacoes recensioni beoordelingen opinie"""
)
COLLECTIONS = word_set("products items produkte artikel produits productos produtos prodotti")
BEACONS = word_set(
    """analytics beacon beacons collect envelope heartbeat impression impressions log logs metric metrics
    pageview pageviews ping pixel rum telemetry track tracking vitals"""
)
#: These may be read, but a POST to them records something.
COUNTERS = word_set("event events view views viewed visit visits visited seen hit hits counter stats touch")
WRITTEN = word_set(
    "consent cookies newsletter order orders account profile feedback votes likes new write post"
)
TOKENS = word_set("guest anonymous token tokens session sessions csrf xsrf nonce handshake")
_GETTING = word_set("create new start open init issue refresh renew generate auth access api cookie user id")
ACCOUNT = re.compile(
    r"(?:log|sign)_?(?:in|on|out|off|up)|regist|reset|revoke|delete|cart|checkout", re.IGNORECASE
)
_AUTHORED = word_set("text body comment content message review title author name nickname email")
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
_LEAVING_CLASS = re.compile(r"(?:log|sign)[-_]?out", re.I)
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
    is_code = extension in SCRIPT_EXTENSIONS or (stem != stem.lower() and stem.count("-") <= 1)
    if (strict or is_code) and (phrase := re.search(r"\b(?:add to|remove from)\b", " ".join(found))):
        return phrase[0]
    if not (strict or is_code) or len(found) > 5:
        return None
    reads = not _LOOKS.isdisjoint(found)
    return next(
        (w for w in hits if w in PERSONAL or (not reads and (w in _VERBS or w == found[0]))),
        None,
    )


def is_routing(name: str) -> bool:
    """Whether a parameter chooses what the server does, as `route` and `action` do."""
    return squeezed(name) in _ROUTING or squeezed(name).endswith("action")


def routes_in(url: str) -> list[list[str]]:
    """The steps of each route in a URL's query: `?route=checkout/cart.add` gives checkout, cart, add."""
    pairs = split_url(url)[2]
    routes = (t for name, t in pairs if is_routing(name) or name == leading_route(pairs) or t.count("/") == 2)
    return [re.split(r"[/.|]", text) for text in routes]


def _action_in_query(url: str, *, strict: bool) -> str | None:
    for name, value in (pairs := split_url(url)[2]):
        is_named = is_routing(name) and (strict or squeezed(name) not in ("type", "view", "page"))
        if is_named or name == leading_route(pairs):
            for step in re.split(r"[/|]", value):
                if word := _in_name(step, True):
                    return word
        # A login page is told where to send its visitor afterwards.
        if (
            (word := _in_name(name, False, True))
            and value not in ("0", "false")
            and not value.startswith(("/", "http"))
        ):
            return word
    return None


@lru_cache(maxsize=4096)
def action_in_call(url: str, innocent: tuple[str, ...] = ()) -> str | None:
    """The word that makes a call's URL unsafe. `innocent` segments, such as the page's slug, never do."""
    steps = split_url(url)[1]
    for step, after in zip(steps, [*steps[1:], ""], strict=False):
        if (word := _in_name(step, True, after[:1].isdigit())) and split_extension(step)[0] not in innocent:
            return word
    return _action_in_query(url, strict=True)


def _only_says(step: str, follows_one: bool = False) -> str | None:
    """The action word of a step that says nothing else, so that it is hardly the name of a product."""
    stem = split_extension(step)[0]
    if squeezed(stem) in _LEAVING or squeezed(stem) in PERSONAL or (follows_one and stem in _VERBS_OR_NOUNS):
        return squeezed(stem)
    found = words(stem)
    is_known = all(w in PERSONAL or w in _VERBS or w in _FILLERS or w in ("bag", "set") for w in found)
    word = None if any(map(str.isdigit, found[-1:])) else _in_name(step, False, True)
    return word if word and (is_known or _GLUED.fullmatch("".join(found)) or "-" not in stem) else None


def _is_verb(word: str, step: str) -> bool:
    is_place = word in PERSONAL or word == "bag" or re.match("(?:log|sign)(?:in|up)|shop|my|view|mini", word)
    return word in _LEAVING or not is_place or not _VERBS.isdisjoint(words(step))


@lru_cache(maxsize=16384)
def action_in_link(url: str) -> tuple[str | None, bool]:
    """The word that makes a page's URL an action or a visitor's own page, and whether it is an action.

    A word counts only where the URL around it is built like a route. So `/reviews/5/vote` and `/cart/add` are
    actions, and `/t-shirts/vote` and `/gifts/pixel-9` are pages.
    """
    _, steps, pairs = split_url(url)
    if word := _action_in_query(url, strict=False):
        in_route = [each for route in routes_in(url) for step in route if (each := _in_name(step, True))]
        in_names = [each for name, _ in pairs if (each := _in_name(name, False, True))]
        return word, not in_route or any(_is_verb(each, each) for each in (*in_route, *in_names))
    steps = [step for step in steps if not _LOCALE.fullmatch(step) and step != "index.php"]
    found: tuple[str | None, bool] = (None, False)
    for index, step in enumerate(steps):
        if not (word := _only_says(step, bool(found[0]))):
            continue
        before, after = steps[index - 1] if index else "", "".join(steps[index + 1 : index + 2])
        stem, extension = split_extension(step)
        is_code = extension in SCRIPT_EXTENSIONS or stem[1:] != stem[1:].lower()
        is_route = not before or _only_says(before) or before.rstrip("s") in ("account", "user", "customer")
        has_object = before.isdecimal() or after.isdecimal() or any("id" in words(name) for name, _ in pairs)
        is_phrase = re.search(r"(?:add|remove|move)\w*(?:to|from)", squeezed(stem))
        # In /basket/wilson-ball and /pay/monthly-phones the word names a section.
        is_section = after and not (_only_says(after, True) or after in _FILLERS or after[0].isdigit())
        is_verb, is_form = _is_verb(word, step), before in CONTRIBUTIONS and index > 1 and not after
        if word in _LEAVING or (is_verb and (is_code or has_object or is_phrase or found[0] or is_form)):
            return word, True
        if (is_route or is_code) and not is_section:
            # A lone word at the root may be a product's name, which only a list of items can tell.
            found = (word, is_verb and bool(before or pairs))
    return found


def is_route_of_action(url: str) -> bool:
    """Whether a whole path is such as `/cart/clear.js`, whatever its extension."""
    steps = [step for step in split_url(url)[1] if not _LOCALE.fullmatch(step)]
    is_short = len(steps) > 1 or squeezed(split_extension("".join(steps))[0]) in _LEAVING
    return is_short and all(_only_says(step, True) for step in steps) and action_in_link(url)[1]


def acting_key(url: str) -> str | None:
    names = (name for name, _ in split_url(url)[2])
    return next((name for name in names if squeezed(name) in _ACTING_KEYS or name == "___store"), None)


def asks_for_token(name: Sequence[str]) -> bool:
    """Whether the words of a name ask for a token and no more, as `createGuestSession` does."""
    return not TOKENS.isdisjoint(name) and all(
        word in TOKENS or word in _GETTING or word in READS or word.isdigit() for word in name
    )


def has_password(sent: Sent) -> bool:
    return any(re.search("passw|^pass$|^pwd$", squeezed(label_of(slot))) for slot in request_of(sent))


def authored_field(sent: Sent) -> str | None:
    """A field that a visitor fills in to write a review or a comment."""
    labels = (label_of(slot) for slot in request_of(sent) if slot[0] != "query")
    return next((label for label in labels if _AUTHORED.intersection(words(label)[-1:])), None)


def action_in_element(attributes: Mapping[str, str | None], label: str, *, call: bool) -> str | None:
    """The attribute, class or label that makes an element unsafe to act on."""
    for name in _ACTING_ATTRIBUTES.intersection(attributes):
        if (attributes[name] or "").lower() not in ("get", "false"):
            return name
    naming = f"{attributes.get('id') or ''} {attributes.get('class') or ''}"
    # A theme gives "Select options" the class of its cart button, so a link's class says little.
    found = (
        (_ACTING_CLASS.search(naming) or _PERSONAL_CLASS.search(naming))
        if call
        else _LEAVING_CLASS.search(naming)
    )
    found = found or _ACTION_LABEL.fullmatch(" ".join(label[:200].split()))
    return found[0] if found else None
