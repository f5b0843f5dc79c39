"""Other sites that pages talk to: those that watch the visitor, and those that hold a shop's own data."""

import re

from pageset.discover.words import word_set
from pageset.model.urls import hostname

_TRACKERS = word_set(
    """addthis.com adnxs.com adobedtm.com adsrvr.org amazon-adsystem.com amplitude.com analytics.google.com
    analytics.tiktok.com bat.bing.com bugsnag.com clarity.ms cloudflareinsights.com cnzz.com cookiebot.com
    cookielaw.org criteo.com criteo.net ct.pinterest.com datadoghq.com datadoghq-browser-agent.com demdex.net
    doubleclick.net facebook.com facebook.net fullstory.com google-analytics.com googleadservices.com
    googlesyndication.com googletagmanager.com heapanalytics.com hm.baidu.com hotjar.com hotjar.io
    intercom.io klaviyo.com mc.yandex.ru mixpanel.com mmstat.com newrelic.com nr-data.net omtrdc.net
    onetrust.com outbrain.com plausible.io posthog.com quantserve.com scorecardresearch.com segment.com
    segment.io sentry.io sentry-cdn.com sharethis.com shopifysvc.com taboola.com tiqcdn.com usercentrics.eu
    zdassets.com"""
)
_TRACKING_FILE = re.compile(
    r"/(?:gtm|gtag|fbevents|matomo|piwik)\.(?:js|php)(?:\?|$)|/cdn-cgi/(?:rum|challenge)"
)
_SERVICES = {
    "reviews": """bazaarvoice.com ekomi.com etrusted.com feefo.com judge.me junip.co lipscore.com loox.io
        netreviews.eu okendo.io powerreviews.com reevoo.com reviews.co.uk reviews.io stamped.io
        trustedshops.com trustpilot.com turnto.com yotpo.com""",
    "search": """algolia.io algolia.net algolianet.com cnstrc.com coveo.com doofinder.com dxpapi.com
        fact-finder.de hawksearch.com klevu.com ksearchnet.com meilisearch.io nosto.com searchanise.com
        searchspring.io searchspring.net typesense.net unbxd.io""",
    "commerce": """bigcommerce.com commercecloud.salesforce.com commercelayer.io commercetools.com
        crystallize.com ecwid.com elasticpath.com mybigcommerce.com myshopify.com saleor.cloud swell.store
        vtexcommercestable.com.br""",
}
_SERVICE_SITES = word_set(" ".join(_SERVICES.values()))


def _is_among(host: str, sites: frozenset[str]) -> bool:
    labels = hostname(host).split(".")
    return any(".".join(labels[start:]) in sites for start in range(len(labels) - 1))


def is_tracker(host: str, url: str = "") -> bool:
    return _is_among(host, _TRACKERS) or _TRACKING_FILE.search(url) is not None


def is_service(host: str) -> bool:
    return _is_among(host, _SERVICE_SITES)
