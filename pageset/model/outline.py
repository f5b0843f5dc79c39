"""What a crawl keeps of each page in order to know a site's items and to count them."""

from typing import NamedTuple

#: A layout's roles.
ITEM, LISTING, OTHER = "item", "listing", "other"

#: Where a link stands, from the strongest sign of an item to the weakest. A list is of plain links or a reply's rows.
CARD, LIST, CATALOGUE, SITEMAP, BODY, FRAME = "card", "list", "catalogue", "sitemap", "body", "frame"
#: The zone of a link to a listing's next page.
PAGER = "pager"
#: The zone of a link that is evidently a read, although it stands in no list.
VOUCHED = "vouched"

#: Why a link was not opened.
VIEWS = "other orders and filters"
LANGUAGES = "other languages"
DUPLICATES = "other URLs of an item"
BARREN = "like pages that gave nothing new"
EMPTY = "categories that declare no item"
ACTIONS = "actions"
EXCLUDED = "excluded"
OFF_SITE = "on other sites"
TOO_DEEP = "beyond the depth"
OVER_LIMIT = "beyond the page limit"
LOGIN = "behind a login"
FORBIDDEN = "forbidden by robots.txt"
REASONS = (
    VIEWS,
    LANGUAGES,
    DUPLICATES,
    BARREN,
    EMPTY,
    ACTIONS,
    EXCLUDED,
    OFF_SITE,
    TOO_DEEP,
    OVER_LIMIT,
    LOGIN,
    FORBIDDEN,
)
SINGULARS = {
    VIEWS: "other order or filter",
    LANGUAGES: "other language",
    DUPLICATES: "other URL of an item",
    BARREN: "like a page that gave nothing new",
    EMPTY: "category that declares no item",
    ACTIONS: "action",
    OFF_SITE: "on another site",
}

#: How surely a page offers one product: it shows a price of its own, or it says so or has a way to buy.
SHOWS_PRICE, SELLS = 1, 2

#: Who vouches for a page, from the most trusted: the user or their recipe, a list of the site, or only the site.
NAMERS = BY_USER, BY_LIST, BY_SITE = "user", "list", "site"


def namer_of(zone: str | None) -> str:
    return (
        BY_USER if zone is None else BY_LIST if zone in (CARD, LIST, PAGER, CATALOGUE, VOUCHED) else BY_SITE
    )


class Lead(NamedTuple):
    """A link that waits for the crawl to decide on it."""

    url: str
    zone: str
    job_id: str = ""
    via: str = ""
    #: Why it is never to be opened.
    refusal: str = ""
    #: The number in its label, as in "Kettles (12)".
    label_count: int | None = None


class Outline(NamedTuple):
    """A page in brief. Field names are column names."""

    set_id: str
    crawl_id: str
    shape: str
    title: str
    #: Equal for two pages that show one item, and for two that show the same words.
    identity: str
    digest: str
    sells: int
    #: Its main content is cards or rows that lead to other pages.
    lists: bool
    #: The items that its list declares, and what all pages of that list have in common.
    total: int | None
    list_key: str
    language: str | None
    #: It names a version of itself in another language, or its URL names its language.
    is_translated: bool
    #: A digest of all that it shows, if that is little but a question or a button, as on a consent page.
    wall: str | None
    #: As a seed, it stands for its site and not for its like.
    is_entrance: bool
    #: It is in a language that the crawl does not take.
    is_foreign: bool = False

    @property
    def role(self) -> str:
        """As far as the page alone can tell. Its layout's role takes the place of this when the run ends."""
        return LISTING if self.lists else ITEM if self.sells else OTHER


class Leads(NamedTuple):
    """Links for the crawl to decide on when its round ends: a page's own, or a part of what its sitemaps name."""

    set_id: str
    part: int
    crawl_id: str
    #: A JSON list of `Lead`.
    links: str
