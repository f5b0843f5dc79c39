"""Tells a control that shows more of its page from one that acts, leaves or only rearranges."""

import re
from dataclasses import dataclass
from typing import Literal

from pageset.heuristics.actions import action_in_element
from pageset.heuristics.words import words

#: "more" is clicked for as long as it brings news and "panel" once. "unsure" may be either, or neither.
Purpose = Literal["more", "panel", "unsure"]


@dataclass(frozen=True, slots=True)
class Control:
    tag: str
    #: Its text, or else what stands for it to a screen reader.
    label: str
    attributes: dict[str, str | None]
    #: The classes and titles of the icons in it.
    icons: str = ""
    #: The tags, roles, ids and classes of the elements around it, from the nearest out.
    around: tuple[str, ...] = ()
    #: It would submit a form, or stands in one that a visitor writes in.
    submits: bool = False

    def __str__(self) -> str:
        identity = f"#{name}" if (name := self.attributes.get("id")) else ""
        return f"<{self.tag}{identity}> {self.label[:40]}".strip()


def _any_of(text: str) -> re.Pattern[str]:
    """Whole words, in which `_` is a space and `*` any ending. Scripts without spaces match anywhere."""
    written = (word.replace("*", r"\w*").replace("_", " ") for word in text.split())
    parts = [rf"\b{word}\b" if ord(word[0]) < 0xE00 else word for word in written]
    return re.compile("|".join(parts), re.IGNORECASE)


_MORE = _any_of(
    """more loadmore showmore older next show_all see_all view_all all_reviews mehr weiter* nächste*
    alle_anzeigen ältere plus suivant* davantage tout_voir voir_tou* más mas siguiente* ver_tod* mais próxim*
    seguinte altr[ieo] più successiv* mostra_tutt* meer volgende mer fler flere mere nästa neste næste lisää
    seuraava* więcej następn* další* více viac több tovább* következő mai_mult* daha_fazla devam* sonraki
    ещё еще больше далее следующ* ще більше περισσότερ* المزيد עוד lainnya selanjutnya thêm
    更多 下一页 下一頁 もっと さらに 次へ 続き 더보기 더_보기 다음 เพิ่มเติม"""
)
_PANEL = _any_of(
    """tab tabs accordion collaps* expand* disclosure review* comment* rating* description details spec specs
    specification* questions faq bewertung* rezension* kommentar* beschreibung avis commentaires
    caractéristiques opinion* reseña* valoracion* comentario* descripción avalia* comentário* recension*
    descrizione beoordeling* omdömen anmeldelser arvostelut opinie recenz* yorum* отзыв* описание відгук*
    评论 评价 評價 详情 レビュー 口コミ 詳細 리뷰 후기 상세"""
)
_ACTS = _any_of(
    """add addtocart buy cart basket bag checkout order pay wish* favorit* favourite* favoris like dislike heart vote*
    upvote helpful thumb* report flag share subscribe newsletter follow notify save remove delete login logout log_in
    log_out sign_in sign_out sign_up register account accept* agree allow consent cookie* reject decline
    write submit send post reply ask apply confirm compare print download close dismiss search sort* filter*
    swatch* variant* color colour qty quantity increase decrease zoom gallery thumbnail* play prev previous back
    menu hamburger burger language currency theme chat quickview quick_view quick_look
    warenkorb kaufen bestellen merken hilfreich akzeptieren zustimmen ablehnen schreiben schließen anmelden
    panier acheter ajouter utile accepter refuser écrire fermer carrito comprar añadir agregar útil aceptar
    rechazar escribir cerrar carrinho adicionar aceitar carrello aggiungi acquista accett* winkelwagen kopen
    koszyk* kup купить корзин* принять
    购物车 购买 收藏 同意 提交 カート 購入 お気に入り 장바구니 구매 동의"""
)
# What stands in these is about the site or the visitor, not about this page.
_ELSEWHERE = _any_of(
    """cookie* consent gdpr onetrust didomi usercentrics newsletter minicart dialog modal popup navbar
    megamenu swatch* variant* gallery facet* share"""
)
_SITE_WIDE = ("header", "footer")
_SITE_ROLES = _any_of("banner contentinfo site_header site_footer")
_PAGER = _any_of("pagination pager paging pages paginator")
_SLIDES = _any_of("carousel slider swiper slick splide")
_OPENS_PANEL = (
    "aria-expanded",
    "aria-controls",
    "aria-selected",
    "data-tab",
)
_TOGGLED = ("tab", "pill", "list", "collapse")
_NAMING = re.compile(
    r"id|class|name|rel|aria-controls|href|title|formaction|data-(?:test-?id|action|role|tab|(?:bs-)?(?:target|original-title))"
)
# A utility class, such as `order-2`, `flex-1` or `hover:bg-red`, says nothing of a control's purpose.
_UTILITY = re.compile(r"\S*[:\[]\S*|(?<![\w-])(?:order|print|filter|zoom|color)-(?:\d|first|last|none)\S*")


def _spoken(text: str) -> str:
    return " ".join(words(_UTILITY.sub("", text)))


def purpose_of(control: Control) -> Purpose | None:
    """None for a control that is never clicked."""
    attributes, label = control.attributes, control.label
    own = [value or "" for name, value in attributes.items() if _NAMING.fullmatch(name)]
    naming = _spoken(" ".join([*own, *(name for name in attributes if name[:5] == "data-"), control.icons]))
    near = [_spoken(each) for each in control.around]
    is_tab = attributes.get("role") == "tab" or control.tag == "summary"
    says_more = len(label) < 60 and _MORE.search(label)
    if (
        _is_elsewhere(control, near)
        or action_in_element({"id": attributes.get("id"), "class": attributes.get("class")}, label, call=True)
        or not attributes.keys().isdisjoint(
            ("hx-confirm", "data-confirm", "data-method", "aria-haspopup", "aria-live")
        )
        or (_ACTS.search(label) and not is_tab)
        or (_ACTS.search(naming) and not (is_tab or says_more))
    ):
        return None
    if _SLIDES.search(" ".join([naming, *near[:2]])):
        return None
    if (says_more or _MORE.search(naming)) and not is_tab:
        return "more"
    if control.submits:
        return None
    if _PAGER.search(" ".join([naming, *near[:3]])):
        return "panel" if label.isdecimal() else "more"
    is_tab = is_tab or (attributes.get("data-toggle") or attributes.get("data-bs-toggle")) in _TOGGLED
    if is_tab or not attributes.keys().isdisjoint(_OPENS_PANEL) or _PANEL.search(f"{label[:60]} {naming}"):
        return "panel"
    # A bare plus or minus steps a quantity, and each step may ask for a price.
    if label in tuple("+-−＋－") or _ACTS.search(
        _spoken((attributes.get("onclick") or "").partition("(")[0])
    ):
        return None
    return "panel" if any("tablist" in each or "tabs" in each for each in near[:2]) else "unsure"


def _is_elsewhere(control: Control, near: list[str]) -> bool:
    tags = [each.partition(" ")[0] for each in control.around]
    is_content = not {"main", "article", "section"}.isdisjoint(tags)
    if not is_content and (not set(_SITE_WIDE).isdisjoint(tags) or _SITE_ROLES.search(" ".join(near))):
        return True
    # The outermost elements carry the state of the whole page, such as `has-cookie-banner`.
    return any(_ELSEWHERE.search(each) for each in near[: max(len(near) - 1, 1)][:6])
