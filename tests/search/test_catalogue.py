import msgspec
import pytest

from webporter.errors import InvalidParams
from webporter.params import Search
from webporter.search.catalogue import Catalogue

GENERAL = {"alpha", "beta web", "wikipedia"}
CHOICES = {
    "defaults-that-exist": ({}, ["Alpha", "absent", "rich"], {"engines": "alpha,rich"}, {"alpha", "rich"}),
    "no-default-exists": ({}, ["absent"], {"categories": "general"}, GENERAL),
    "no-web-engine-exists": ({}, ["absent", "wikipedia"], {"categories": "general"}, GENERAL),
    "named-though-disabled": ({"engines": ("RICH",)}, ["alpha"], {"engines": "rich"}, {"rich"}),
    "category-replaces-defaults": ({"categories": ("IT",)}, ["alpha"], {"categories": "it"}, {"hidden"}),
    "some-lack-paging": ({"page": 2}, ["alpha", "rich"], {"engines": "alpha,rich"}, {"alpha"}),
    "some-lack-time-range": ({"time_range": "day"}, [], {"categories": "general"}, {"alpha"}),
}


@pytest.fixture
def catalogue(recorded):
    return msgspec.convert(recorded(15)["body"], Catalogue)


@pytest.mark.parametrize(("options", "defaults", "form", "asked"), CHOICES.values(), ids=list(CHOICES))
def test_a_search_asks_engines_that_the_instance_has(catalogue, options, defaults, form, asked):
    choice = catalogue.choose(Search(query="q", **options), defaults)
    assert (choice.form, choice.asked) == (form, asked)


@pytest.mark.parametrize(("option", "known"), [("engines", "alpha"), ("categories", "general")])
def test_an_unknown_name_is_refused_with_the_known_ones(catalogue, option, known):
    with pytest.raises(InvalidParams, match=f"absent.*{known}"):
        catalogue.choose(Search(query="q", **{option: (known, "absent")}), [])
