import math
from email.utils import formatdate

import pytest

from webporter.net.freshness import Freshness

NOW = 1_000_000


def date(seconds):
    return formatdate(NOW + seconds, usegmt=True)


LIFETIMES = {
    "nothing": ({}, math.inf),
    "only-private": ({"Cache-Control": "private, must-revalidate"}, math.inf),
    "max-age": ({"Cache-Control": "public, Max-Age=60"}, 60),
    "quoted": ({"Cache-Control": 'max-age="60"'}, 60),
    "first-of-two": ({"Cache-Control": "max-age=5, max-age=60"}, 5),
    "invalid-max-age": ({"Cache-Control": "max-age=-1"}, 0),
    "shared-caches-only": ({"Cache-Control": "s-maxage=600, max-age=60"}, 60),
    "held-by-a-cdn": ({"Cache-Control": "max-age=60", "Age": "45"}, 15),
    "age-with-a-control-character": ({"Cache-Control": "max-age=60", "Age": "45\x1d"}, 15),
    "held-too-long": ({"Cache-Control": "max-age=60", "Age": "90"}, 0),
    "no-cache": ({"Cache-Control": "max-age=60, no-cache"}, 0),
    "no-cache-for-a-header": ({"Cache-Control": 'no-cache="Set-Cookie, no-store", max-age=60'}, 60),
    "no-store": ({"Cache-Control": "no-store, max-age=60"}, 0),
    "pragma": ({"Pragma": "no-cache"}, 0),
    "pragma-overruled": ({"Pragma": "no-cache", "Cache-Control": "max-age=60"}, 60),
    "vary": ({"Vary": "Accept, *", "Cache-Control": "max-age=60"}, 0),
    "expires": ({"Expires": date(30)}, 30),
    "expires-by-the-sites-clock": ({"Date": date(-5000), "Expires": date(-4970)}, 30),
    "invalid-expires": ({"Expires": "0"}, 0),
    "max-age-over-expires": ({"Expires": "0", "Cache-Control": "max-age=60"}, 60),
    "a-tenth-of-its-age": ({"Last-Modified": date(-500)}, 50),
    "modified-in-the-future": ({"Last-Modified": date(500)}, 0),
    "invalid-last-modified": ({"Last-Modified": "yesterday"}, math.inf),
}


@pytest.mark.parametrize(("headers", "seconds"), LIFETIMES.values(), ids=list(LIFETIMES))
def test_a_response_is_fresh_for_as_long_as_its_headers_allow(headers, seconds):
    freshness = Freshness.of(lambda name: headers.get(name, ""), NOW)
    assert freshness.remaining(headers.get("Last-Modified", "")) == seconds
    assert freshness.is_storable is not headers.get("Cache-Control", "").startswith("no-store")
