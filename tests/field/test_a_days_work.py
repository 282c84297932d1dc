"""An ecologist's day in Chromium, with a real station, broker and HQ behind the pages."""

import csv
import re

from PIL import Image
from playwright.sync_api import expect
from support.painted import write_clip
from support.servers import eventually

expect.set_options(timeout=60_000)


def test_from_signing_in_to_an_export(camp, page):
    def film(day):
        pictures = [Image.new("RGB", (400, 300), (40, 40, 40))] * 6
        write_clip(camp.folder / "clip.mp4", pictures, creation_time=f"2026-03-{day:02}T06:00:00")
        (camp.inbox("north") / "ridge").mkdir(exist_ok=True)
        (camp.folder / "clip.mp4").rename(camp.inbox("north") / "ridge" / f"{day}.mp4")

    def go(section):
        page.get_by_role("navigation", name="Sections").get_by_role("link", name=section).click()

    def is_told(text):
        expect(page.locator("#toast")).to_contain_text(text)
        expect(page.locator("body")).to_have_attribute("aria-busy", "false")

    camp.add_station("north")
    camp.start("broker", "hq", "north")
    eventually(camp.is_healthy)
    errors = []
    page.on("pageerror", errors.append)

    page.goto(str(camp.web.base_url))
    page.get_by_label("Name").fill("ada")
    page.get_by_label("Password").fill("correct horse")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("live")
    film(1)
    expect(page.locator("article")).to_contain_text("Not in the catalogue")

    go("Faces")
    page.wait_for_load_state()
    page.keyboard.press("t")
    page.keyboard.type("Fifi <b>\n")
    is_told("Named 1 face Fifi <b>")
    film(2)
    expect(page.get_by_role("link", name="Fifi <b>")).to_be_visible()
    for key, outcome in (("1", "Confirmed 1 face as Fifi"), ("u", re.compile("und", re.IGNORECASE))):
        page.keyboard.press(key)
        is_told(outcome)
    expect(page.get_by_role("link", name="Fifi <b>")).to_be_visible()
    page.keyboard.press("1")
    is_told("Confirmed")

    go("Live")
    for day in range(3, 14):
        film(day)
    expect(page.locator("article")).to_have_count(13)
    go("Species")
    page.get_by_role("link", name="Many at once").click()
    page.locator(".tick input").first.click()
    page.locator(".tick input").nth(9).click(modifiers=["Shift"])
    page.keyboard.press("t")
    page.keyboard.type("Gorilla\n")
    is_told("Labelled 10 sightings gorilla")

    page.goto(f"{camp.web.base_url}/sightings/1")
    page.get_by_label("True time").fill("2026-03-01T18:00")
    page.get_by_label("For").select_option(label="Camera ridge, while its clock ran like this")
    page.get_by_role("button", name="Correct").click()
    page.get_by_role("button", name="Confirm").click()
    is_told("Corrected 13 files")

    go("Exports")
    page.get_by_role("link", name="camtrapR").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    records = list(csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines()))
    assert [each["DateTimeOriginal"] for each in records if each["Individual"] == "Fifi <b>"] == [
        "2026-03-01 18:00:00",
        "2026-03-02 18:00:00",
    ]
    assert (len(records), errors) == (13, [])
    assert [each["Species"] for each in records].count("gorilla") in (10, 11)  # HQ may have learnt the last by now
