"""Answering HQ's questions in Chromium."""

import pytest
from playwright.sync_api import expect
from support import servers
from support.browsing import parts, served, signed_in
from support.samples import Population, animal, column, deliver, jpeg, report, unsure

from panthoot_cloud.store.tables import Sighting
from panthoot_core.protocol.messages import PictureMessage
from panthoot_core.species.site_list import SiteList

expect.set_options(timeout=60_000)


@pytest.fixture
def page(store):
    (hq := parts(store)).models().site = SiteList.named(None)
    sent = report(1, *(animal(vector, unsure(lion=0.5)) for vector in Population(1).faces([0] * 6)))
    deliver(store, sent, *(PictureMessage(media=sent.media, revision=1, track=n, jpeg=jpeg("deer")) for n in range(6)))
    hq.refiner.catch_up()
    with served(hq) as address, servers.chromium() as browser:
        context = browser.new_context(base_url=address)
        token = signed_in(hq, "reviewer").cookies["panthoot_hq"]
        context.add_cookies([{"name": f"panthoot_{address.rpartition(':')[2]}", "value": token, "url": address}])
        (opened := context.new_page()).goto("/species")
        yield opened


def test_the_region_is_asked_once_and_questions_are_answered_by_key_or_by_any_name(page, store):
    answers = page.locator("#answers")
    page.get_by_role("button", name="African savanna").click()
    expect(page.get_by_text("Where are the cameras?")).to_have_count(0)
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")
    page.keyboard.press("1")
    expect(answers).to_have_text("1")
    page.keyboard.type("tchu")
    expect(page.locator("#labels option[value=chui]")).to_have_text("leopard")
    page.keyboard.type("i\n")
    expect(answers).to_have_text("2")
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")
    page.keyboard.press("a")  # the first animal answered keeps this key
    expect(answers).to_have_text("3")
    assert sorted(filter(None, column(store, Sighting.corrected_label))) == ["leopard", "lion", "lion"]
