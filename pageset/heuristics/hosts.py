"""Other sites that pages talk to: those that watch the visitor, and those that hold a shop's own data."""

import re

from pageset.heuristics.words import word_set
from pageset.model.urls import host_of, hostname, site_of

_TRACKERS = word_set(
    """addthis.com adnxs.com adobedtm.com adsrvr.org amazon-adsystem.com amplitude.com analytics.google.com
    analytics.tiktok.com bat.bing.com bugsnag.com clarity.ms cloudflareinsights.com cnzz.com cookiebot.com
    cookielaw.org criteo.com criteo.net ct.pinterest.com datadoghq.com datadoghq-browser-agent.com demdex.net
    doubleclick.net facebook.com facebook.net fullstory.com google-analytics.com googleadservices.com
    googlesyndication.com googletagmanager.com heapanalytics.com hm.baidu.com hotjar.com hotjar.io
    intercom.io klaviyo.com mc.yandex.ru mixpanel.com mmstat.com newrelic.com nr-data.net omtrdc.net
    onetrust.com outbrain.com plausible.io posthog.com quantserve.com scorecardresearch.com segment.com
    segment.io sentry.io sentry-cdn.com sharethis.com shopifysvc.com taboola.com tiqcdn.com usercentrics.eu
    zdassets.com ads-twitter.com chartbeat.com chartbeat.net ensighten.com googletagservices.com hs-analytics.net
    hs-scripts.com moatads.com optimizely.com"""
)
_TRACKING_FILE = re.compile(
    r"/(?:gtm|gtag|fbevents|matomo|piwik)\.(?:js|php)(?:\?|$)|/cdn-cgi/(?:rum|challenge)"
)
# A tracker may also keep a shop's reviews, and serve the script that shows them.
_TRACKERS_SERVICE = re.compile(
    r"https?://(?:static\.klaviyo\.com/|[\w.-]+\.klaviyo\.com/(?:[^?]*[/_-])?reviews?\b)"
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


def is_tracker(url: str, own_site: str = "") -> bool:
    """`own_site` is the site that is being crawled, which may be a tracker's own."""
    if _TRACKING_FILE.search(url):
        return True
    return _is_among(host_of(url), _TRACKERS) and site_of(url) != own_site and not is_service(url)


def is_service(url: str) -> bool:
    return _is_among(host_of(url), _SERVICE_SITES) or _TRACKERS_SERVICE.match(url) is not None
