"""Tells the URLs that count, track or advertise to visitors. A page is whole without them."""

import re

from harvester.urls import host_of, target_of

_HOSTS = """
    google-analytics.com analytics.google.com googletagmanager.com googletagservices.com googleadservices.com
    googlesyndication.com doubleclick.net adservice.google.com adtrafficquality.google googleoptimize.com
    bat.bing.com clarity.ms monitor.azure.com applicationinsights.azure.com dc.services.visualstudio.com
    analytics.twitter.com ads-twitter.com snap.licdn.com ads.linkedin.com analytics.tiktok.com ct.pinterest.com
    sc-static.net tr.snapchat.com alb.reddit.com pixel-config.reddit.com mc.yandex.ru mc.yandex.com hm.baidu.com
    stats.wp.com pixel.wp.com cloudflareinsights.com vercel-insights.com va.vercel-scripts.com
    monorail-edge.shopifysvc.com frog.wix.com
    plausible.io usefathom.com simpleanalyticscdn.com goatcounter.com gc.zgo.at cloud.umami.is matomo.cloud piwik.pro
    statcounter.com getclicky.com siteimproveanalytics.com siteimproveanalytics.io etracker.com xiti.com
    dap.digitalgov.gov static.scarf.sh analytics.ahrefs.com
    hotjar.com hotjar.io fullstory.com mouseflow.com crazyegg.com smartlook.com logrocket.io contentsquare.net
    cdn.segment.com segment.io mixpanel.com mxpnl.com amplitude.com heapanalytics.com i.posthog.com app.posthog.com
    chartbeat.com chartbeat.net parsely.com scorecardresearch.com quantserve.com imrworldwide.com
    omtrdc.net demdex.net 2o7.net adobedtm.com tiqcdn.com hs-analytics.net hsadspixel.net track.hubspot.com
    munchkin.marketo.net mktoresp.com pi.pardot.com
    sentry.io sentry-cdn.com bugsnag.com nr-data.net js-agent.newrelic.com datadoghq-browser-agent.com
    browser-intake-datadoghq.com browser-intake-datadoghq.eu go-mpulse.net
    amazon-adsystem.com adnxs.com adsrvr.org adroll.com criteo.com criteo.net taboola.com outbrain.com pubmatic.com
    rubiconproject.com carbonads.com carbonads.net buysellads.com ethicalads.io
"""
_DOMAINS = tuple(f".{name}" for name in _HOSTS.split())
# What these services, and their like, use on a site's own host.
_TARGET = re.compile(
    r"/(?:matomo|piwik)\.(?:js|php)\b|/(?:gtm|fbevents|plausible|umami)\.js\b|/gtag/js\b|/[gjr]/collect\?"
    r"|^/cdn-cgi/(?:rum|zaraz|beacon|speculation|challenge-platform)\b|^/_vercel/(?:speed-)?insights/"
    r"|^/(?:\.well-known/shopify/monorail|wpm@|web-pixels)|^/_/api/v2/analytics/|^/tr/?\?id=\d+&ev="
    r"|/api/\d+/envelope/|/b/ss/[^/]+/\d|/statistics/statistics\.php$|/lib/exe/(?:taskrunner|indexer)\.php\b"
    r"|/(?:analytics|telemetry)/(?:collect|events?|track|pageview)\b"
    r"|/(?:pixel|px|beacon|collect|1x1|__utm)(?:\.gif|\.php)?\?"
)
_PLAUSIBLE = "/api/event"


def is_analytics(url: str, page: str, *, is_sent: bool = False) -> bool:
    """`is_sent` marks a POST or the like. On such a service's own site, its files are the site."""
    host, own, target = f".{host_of(url)}", f".{host_of(page)}", target_of(url)
    is_a_service = any(host.endswith(each) and not own.endswith(each) for each in _DOMAINS)
    return is_a_service or bool(_TARGET.search(target)) or (is_sent and target == _PLAUSIBLE)
