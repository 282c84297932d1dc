"""Checking visits in Chromium, by keyboard alone."""

import csv
import hashlib
from collections import defaultdict
from contextlib import contextmanager
from datetime import datetime
from itertools import pairwise

from PIL import ExifTags, Image
from playwright.sync_api import expect
from support.browsing import parts, served, signed_in
from support.samples import deliver, other, report

from panthoot_core.vision.boxes import Box

expect.set_options(timeout=60_000)


@contextmanager
def browsing(page, hq, path):
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    with served(hq) as address:
        session = signed_in(hq, "reviewer").cookies["panthoot_hq"]
        page.context.add_cookies([{"name": f"panthoot_{address.rpartition(':')[2]}", "value": session, "url": address}])
        page.goto(address + path)
        yield
    assert errors == []


def deliver_rainforest(store, folder):
    """With MegaDetector's boxes in place of an analysis. Gives the photos' times."""
    tracks, times = defaultdict(list), []
    with (folder / "boxes.csv").open() as file:
        for row in csv.DictReader(file):
            box = Box(*(float(row[side]) for side in ("x", "y", "width", "height")))
            tracks[row["file"]].append(other(row["kind"], row["kind"], box))
    for photo in sorted(folder.glob("*/*.JPG")):
        with Image.open(photo) as opened:
            stamp = opened.getexif().get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal]
        times.append(datetime.strptime(stamp, "%Y:%m:%d %H:%M:%S"))
        path, media = photo.relative_to(folder).as_posix(), hashlib.sha256(photo.read_bytes()).hexdigest()
        deliver(store, report(0, *tracks[path], at=str(times[-1]), media=media, path=path, camera=photo.parent.name))
    return sorted(times)


def test_two_facing_cameras_in_a_rainforest_are_checked_with_under_sixty_keys(page, store, data, tmp_path):
    times = deliver_rainforest(store, folder := data / "photos" / "rainforest")
    admin = signed_in(hq := parts(store, data=tmp_path / "hq", media_folders={"north": folder}))
    for camera in ("camera-1", "camera-2"):
        admin.post("/api/v1/deployments", json={"camera": camera, "place": "Trail", "start": "2014-06-01"})
    starts = [times[0], *(later for earlier, later in pairwise(times) if (later - earlier).total_seconds() >= 120)]
    visits = admin.get("/api/v1/visits").json()[::-1]
    assert [each["start"] for each in visits] == [each.isoformat() for each in starts]
    assert sum(len(each["media"]) for each in visits) == len(times) == 111

    keys = 0
    with browsing(page, hq, "/visits"):
        for number, visit in enumerate(visits):
            expect(page.locator("[data-viewer]")).to_have_attribute("data-viewer", visit["id"])
            expect(page.locator("body")).not_to_have_attribute("aria-busy", "true")
            if number % 3:
                page.keyboard.press("c" if number % 2 else "b")
                keys += 1
            else:
                page.keyboard.press("t")
                page.keyboard.type("deer")
                page.keyboard.press("Enter")
                keys += 2
        expect(page.locator("main")).to_contain_text("Every visit is checked")
    checked = admin.get("/api/v1/visits").json()[::-1]
    assert admin.get("/api/v1/media/unchecked").json() == []
    assert keys <= 2 * len(visits) < 60
    assert {each["checked_by"] for each in checked} == {"reviewer"}
    assert all("deer" in [each["label"] for each in visit["observations"]] for visit in checked[::3])
    assert not any(visit["observations"] for visit in checked[2::6])


def test_frames_boxes_light_splitting_and_undoing_have_keys(page, store, tmp_path):
    for second in range(3):
        Image.new("RGB", (64, 48), (second * 50, 0, 0)).save(photo := tmp_path / f"{second}.jpg")
        media = hashlib.sha256(photo.read_bytes()).hexdigest()
        deliver(store, report(0, other(), at=f"2026-03-01 10:00:0{second}", media=media, path=photo.name))
    page.emulate_media(reduced_motion="reduce")
    with browsing(page, parts(store, data=tmp_path / "hq", media_folders={"north": tmp_path}), "/visits"):
        expect(page.locator(".boxes span:visible")).to_have_text("deer")
        for key in ("ArrowRight", "v", "l"):
            page.keyboard.press(key)
        expect(page.locator("figcaption:visible")).to_contain_text("2 of 3")
        expect(page.locator(".boxes span:visible")).to_have_count(0)
        expect(page.locator(".screen img:visible")).to_have_css("filter", "brightness(1.5)")
        for key, heading in (("d", "1 file"), ("u", "3 files")):
            page.keyboard.press(key)
            expect(page.locator(".heading")).to_contain_text(heading)
            expect(page.locator("body")).to_have_attribute("aria-busy", "false")
        for key in ("h", "4", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#toast")).to_contain_text("4 deer")


def test_tab_stops_at_one_file_of_the_empty_ones(page, store):
    deliver(store, *(report(number) for number in range(20)))
    with browsing(page, parts(store), "/empty-files"):
        expect(page.locator(".cards :is(a, input):not([tabindex='-1'])")).to_have_count(2)


def test_tab_stops_once_in_a_long_list(page, store):
    deliver(store, *(report(number, other()) for number in range(20)))
    with browsing(page, parts(store), "/"):
        (links := page.locator("article a")).first.focus()
        page.keyboard.press("ArrowRight")
        expect(links.nth(1)).to_be_focused()
        expect(page.locator("article a[tabindex='0']")).to_have_count(1)
