"""The pages' catalogues, and which language a page is in."""

import re
from collections import Counter

import pytest

from scripts import catalogues
from tests.support.platform import refused, remember
from tests.support.visitor import Visitor, viewer


@pytest.mark.parametrize("language", catalogues.CATALOGUES)
def test_a_catalogue_translates_all_of_the_text_with_its_placeholders_and_markup(language):
    def marks(text):
        return Counter(re.findall(r"%\(\w+\)s|%%?|<[^>]*>", text))

    catalogue = catalogues.read(language)
    assert {one.id for one in catalogue} == {one.id for one in catalogues.extract()}, "Run scripts.catalogues."
    assert catalogues.untranslated(catalogue) == []
    for message in (message for message in catalogue if message.id):
        pairs = zip(message.id, message.string, strict=True) if message.pluralizable else [(message.id, message.string)]
        for source, translation in pairs:
            assert marks(translation) == marks(source), source


@pytest.mark.parametrize(
    ("named", "accepted", "chosen"),
    [
        (None, "", "en"),
        (None, "de-AT,de;q=0.9,en;q=0.8", "de"),
        (None, "fr-CH, fr;q=0.9, en;q=0.7, DE;q=0.8, *;q=0.5", "de"),
        (None, "en-US,de;q=0.9", "en"),
        (None, "de;q=0,;;q=x", "en"),
        ("de-CH", "en", "de"),
        ("en", "de", "en"),
        ("ja", "de", "de"),
    ],
)
def test_the_link_chooses_the_language_and_else_the_browser(platform, session, named, accepted, chosen):
    session.save(remember("Saves 100% of %(name)s"))
    with Visitor(platform) as visitor:
        visitor.headers["Accept-Language"] = accepted
        url = viewer(platform, language=named)["url"]
        page = visitor.follow(visitor.open(url), {"en": "History", "de": "Verlauf"}[chosen])
        assert page.all("html")[0]["lang"] == page.response.headers["content-language"] == chosen
        assert "Saves 100% of %(name)s" in page.text
        visitor.cookies.clear()
        assert {"en": "has been used", "de": "schon benutzt"}[chosen] in visitor.open(url).text


def test_a_language_must_be_a_tag(platform):
    answer = platform.call("POST", "/viewers", {"org": platform.org, "user": "ada", "language": "German, please"})
    assert "language" in refused(answer, 422, "invalid")["detail"]
