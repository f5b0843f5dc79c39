"""What shops call things, in the languages of most shops. Patterns are for lower-case text."""

import re
from functools import lru_cache

from pageset.heuristics.words import word_set, words


def _any_of(text: str, before: str = "", after: str = "") -> re.Pattern[str]:
    """Alternatives are set apart by white space, so `_` stands for a space."""
    return re.compile(f"{before}(?:{'|'.join(text.split()).replace('_', ' ')}){after}")


# Names in markup and keys in data, as `heuristics.words` splits them.

PRICE_NAMES = word_set(
    """price prices pricing preis prix precio prezzo preco prijs pris cena cijena pret hinta kaina fiyat
    harga prc priceblock ourprice saleprice dealprice pricetag productprice itemprice"""
)
FORMER_NAMES = word_set(
    """old was regular list compare compared original orig previous prev before former rrp msrp uvp strike
    striked strikethrough struck crossed through barre antes ancien alt oldprice listprice wasprice retail
    del deleted barred crossedout initial recommended suggested"""
)
CURRENT_NAMES = word_set(
    """sale special final current now new offer actual our ourprice deal dealprice saleprice selling
    discounted promo main primary buybox"""
)
#: An amount, but not what the product costs.
OTHER_AMOUNT_NAMES = word_set(
    """shipping ship delivery postage freight versand livraison envio frete saving savings save saved
    installment installments instalment monthly month finance financing credit leasing parcel parcela
    cuota cuotas rate points loyalty reward rewards cashback coupon voucher fee fees deposit threshold
    subtotal warranty protection insurance ppu grundpreis eco filter slider converted conv approx excl
    excluding netto ex tier used"""
)
#: A part of the page, or of a reply, that is about other products.
OTHER_PRODUCT_NAMES = word_set(
    """related recommend recommended recommendation recommendations recommender reco recos recs similar
    upsell upsells crosssell crosssells cross xsell also recently viewed suggestion suggestions accessories
    bestseller bestsellers trending popular sponsored sims together complementary alternatives comparison
    minicart teaser"""
)
#: A part of a reply that is about something else than a product.
OTHER_THING_NAMES = OTHER_PRODUCT_NAMES | word_set(
    """cart basket checkout wishlist shipping delivery seller sellers merchant user customer account session
    menu nav navigation header footer banner banners ad ads coupon coupons category categories collection
    collections breadcrumb breadcrumbs filter filters facets search i18n translations messages locale
    warranty insurance finance financing installments plans question questions author store stores
    next previous prev"""
)
REVIEW_NAMES = word_set(
    """review reviews comment comments commentaire commentaires comentario comentarios feedback opinion
    opinions opiniones opinie avis bewertung bewertungen rezension rezensionen
    recensione recensioni recensie recensies recenze resena
    resenas avaliacao avaliacoes valoracion valoraciones otzyv ratings"""
)
VARIANT_NAMES = word_set(
    """variant variants variation variations skus size sizes colors colours option options swatch swatches
    varianten variantes"""
)
HIDDEN_NAMES = word_set("hidden hide invisible modal popup popover tooltip offcanvas drawer")

#: The words that name each part of a review or a comment, in keys and in class names, the surest first.
POST_KEYS = {
    part: tuple(text.split())
    for part, text in {
        "text": """text body content cooked message texte contenu texto inhalt testo comment comments review
            commentaire comentario kommentar description postbody""",
        "title": "title headline subject summary titel titre titulo",
        "rating": "rating score stars star grade rate note sterne bewertung estrellas puntuacion voto",
        "author": """author reviewer nickname username displayname poster user customer auteur autor autore byline
            by""",
        "date": """date published created submission submitted createdat timestamp time datum fecha""",
    }.items()
}
POST_PARTS = {part: frozenset(keys) - REVIEW_NAMES for part, keys in POST_KEYS.items()}
_FILLERS = word_set("name display review comment message value overall at on add added html of the nick time")


@lru_cache(maxsize=8192)
def rank_of(key: str, order: tuple[str, ...]) -> tuple[int, bool] | None:
    """How well a key fits these words, lowest best. With any other word, as in `userId`, it does not."""
    parts = ("displayname",) if words(key) == ("display", "name") else words(key)
    fits = [order.index(part) for part in parts if part in order]
    is_plain = all(part in order or part in _FILLERS for part in parts)
    return (min(fits), "name" not in parts) if fits and is_plain else None


# Text.

BUY = _any_of(
    r"""add_to_(?:\w+_)?(?:cart|bag|basket|trolley) buy_(?:it_)?now ^buy$ pre-?order order_now place_bid
    in_den_(?:warenkorb|einkaufswagen) kaufen ajouter_au_panier acheter a[ñn]adir_a agregar_al comprar
    aggiungi_al acquista adicionar_ao in_(?:de_)?winkel(?:wagen|mand) do_koszyka kup_teraz do_košík koupit
    kúpiť v_košarico u_košaricu adaug[aă]_[iî]n kosárba sepete_ekle l[äæe]gg?_i ostoskoriin ostukorvi grozā
    į_krepšelį в_корзину купить купити в_кошик στο_καλάθι 加入购物车 加入購物車 立即购买 立即購買 カートに かごに
    장바구니 أضف_إلى הוסף_לסל הוספה_לסל"""
)
OUT_OF_STOCK = _any_of(
    r"""out_of_stock sold_out (?:currently|temporarily)_unavailable ^unavailable ^not_available not_in_stock
    no_longer_available not_(?:currently|yet)_(?:in_stock|available)
    ausverkauft nicht_(?:mehr_)?(?:verfügbar|lieferbar|auf_lager|vorrätig) épuisé
    rupture_de_stock indisponible agotado sin_(?:stock|existencias) no_disponible esaurito non_disponibile
    esgotado indisponível uitverkocht niet_(?:op_voorraad|leverbaar) niedostępny vyprodáno vypredané
    stoc_epuizat slutsåld udsolgt utsolgt tükendi нет_в_наличии немає_в_наявності 缺货 缺貨 售完 售罄 在庫切れ
    売り切れ 품절"""
)
#: One of these counts only as a whole clause, since any word beside it may be a "not".
IN_STOCK = _any_of(
    r"""in_stock low_stock available left auf_lager lieferbar vorrätig verfügbar en_stock disponibles? quedan
    disponibil[ei]? em_estoque em_stock op_voorraad dostępny skladem na_sklade
    [iî]n_stoc [ip]å?_lager varastossa raktáron stokta в_наличии в_наявності 有货 现货 在庫あり"""
)
STOCK_LABEL = _any_of(
    """availability stock(?:_status)? verfügbarkeit disponibili\\w+ beschikbaarheid dostępność наличие"""
)
#: Before an amount.
FORMER_LABEL = _any_of(
    r"""was rrp msrp list_price regular(?:_price)? original(?:_price|ly)? compare_at reg old_price retail_price
    uvp statt vorher ehemaliger_preis preisempfehlung ancien_prix prix_conseillé au_lieu_de antes pvp
    precio_(?:normal|anterior|recomendado) prezzo_(?:consigliato|di_listino) anziché adviesprijs
    原价 原價 定价 定價 市價 市场价 建議售價 通常価格""",
    r"(?<![a-z])",
    r"\W*$",
)
CURRENT_LABEL = _any_of(
    r"""price now sale special only preis jetzt nur prix precio ahora prezzo preço prijs cena cijena preț
    цена ціна 价 價
    価格 מחיר السعر""",
    after=r"\W*$",
)
#: Just before an amount that is not the price.
OTHER_AMOUNT_LABEL = _any_of(
    r"""sav(?:e|ings?) shipping delivery postage over above orders? spend up_to under approx\w* about total
    fee deposit earn worth off coupon spar(?:en|st)? ersparnis versand\w* lieferung économi\w+ livraison dès
    dont environ ahorr\w+ env[ií]o risparmi\w* spedizione consegna circa sconto superior\w* frete portes
    poupe economize verzend\w* dostawa doprava livrare доставка экономия скидка 运费 運費 送料 满 滿 省
    \d+_?x or_more""",
    r"(?:(?<![a-z]))",
    r"(?![a-z])[^\d.!|]{0,14}$|[-+−]_?$".replace("_", " "),
)
#: Just after one.
OTHER_AMOUNT_UNIT = _any_of(
    r"""(?:/|per_|pro_|par_|por_|al_|a_)_?(?:\d+_?)?(?:mo|mon\w+|mois|mes[e]?|mês|week|kg|g|l|lit\w+|ml|oz|ounce|
    lb|count|100) off shipping delivery postage versand\w* de_(?:livraison|envío|réduction|remise) di_spedizione
    or_more discount rabatt cashback""".replace("|\n    ", "|"),
    r"^[\s*(]*",
    r"(?![a-z])",
)
#: Beside an amount that is before tax.
NET_LABEL = _any_of(
    r"""(?:ex|exc|excl|excluding|exkl|zzgl|plus|\+|without|bez|ohne|sin)\.?_?(?:\d+_?%_)?(?:vat|tax|gst|dph|mwst|iva|btw)\.?
    tax_excl\w*\.? ht netto""",
    r"(?<![a-z])",
    r"(?![a-z])",
)
#: A heading above other products.
OTHER_PRODUCTS_HEADING = _any_of(
    r"""also_(?:like|bought|viewed) related similar recommended recently_viewed bought_together more_from
    goes_well complete_the ähnliche kauften_auch auch_gefallen similaires aimerez relacionados similares
    correlati simili podobn похожие 相关 推荐 推薦 おすすめ"""
)
#: Each label of an identifier, with how surely it is the shop's own for this product.
SKU_LABELS = (
    (
        _any_of(
            r"""sku asin (?:item|product|article|stock|catalog(?:ue)?|web|style)_?(?:code|number|no|nr|id|\#|ref)
            art(?:ikel)?\.?[-_]?(?:nummer|nr|no|n°) bestell-?(?:nummer|nr) produkt-?(?:nummer|code|nr)
            (?:code|réf(?:érence)?\.?)_(?:article|produit) n[uú]m[eé]ro_(?:de_)?(?:l')?(?:art[ií]c\w+|o[gb]\w+)
            c[oó]d(?:igo|ice)?\.?_(?:d[eo]l?_)?(?:produ\w+|prodotto|art\w+) referência_produto id_produto
            k[oó]d_(?:produktu|zboží|tovaru|towaru) nr_(?:ref|kat\w*|art\w*) produkta_kods prekės_kodas
            tootekood tuotenumero varenummer varenr cikkszám šifra ürün_kodu stok_kodu артикул код_товар[ау]
            κωδικός(?:_προϊόντος)? 商品[编編][号號] 商品番号 商品コード 货号 貨號 品番 상품코드 상품번호 מק"ט קוד_מוצר
            رمز_المنتج"""
        ),
        9.0,
    ),
    (
        _any_of(
            r"""r[ée]f(?:[ée]rence|erencia|erência)? art c[oó]d(?:e|igo|ice)? k[oó]d код indeks anzeige(?:n-?id)?
            (?:ad|post|listing|offer|lot)_?(?:id|\#|number) item_?(?=\#) id"""
        ),
        4.5,
    ),
)
MPN_LABEL = _any_of(
    r"mpn (?:manufacturer|mfr|mfg)\W*(?:part_)?(?:number|no|\#|code) hersteller-?(?:artikel)?(?:nummer|nr)"
)
GTIN_LABEL = _any_of(r"gtin(?:-?1[234])? ean(?:-?13)? upc isbn(?:-?13)? barcode")
BRAND_LABEL = _any_of(
    """brand(?:_name)? manufacture(?:r|d_by) marke hersteller marque marca merk marka značka proizvajalec producent
    výrobce бренд производитель 品牌 ブランド"""
)
