"""Cards with a wrong clock and a field sheet, through a real station, broker and HQ, by command and in Chromium."""

import openpyxl
from PIL import ExifTags, Image
from playwright.sync_api import expect
from support.painted import write_clip
from support.servers import eventually

expect.set_options(timeout=60_000)


def test_two_resets_and_a_workbook(camp, page):
    def copy_card(name, *times):
        """None is a clip with no time in it."""
        (folder := camp.folder / name / "DCIM" / "100MEDIA").mkdir(parents=True)
        for number, at in enumerate(times, 1):
            picture = Image.new("RGB", (400, 300), (40, 30 + 5 * number, 10 * len(name)))
            (exif := Image.Exif()).get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = at or ""
            if at:
                picture.save(folder / f"IMG_{number:04}.JPG", exif=exif)
            else:
                write_clip(folder / f"IMG_{number:04}.MP4", [picture] * 6)
        (camp.inbox("north") / "ridge").mkdir(exist_ok=True)
        (camp.folder / name).rename(camp.inbox("north") / "ridge" / name)

    def days():
        found = sorted(
            (each["media"]["path"], each["media"]["taken_at"]) for each in camp.web.get("/api/v1/sightings").json()
        )
        return [at and at[:10] for _, at in found]

    camp.add_station("north")
    camp.start("broker", "hq", "north")
    eventually(camp.is_healthy)
    copy_card("a", "2026:01:20 10:00:00", "2000:01:02 10:00:00", None)
    eventually(lambda: days() == ["2026-01-20", None, None])

    (table := camp.folder / "t.csv").write_text("camera,shown,time\nridge,2000-01-01 00:00,2026-02-01 00:00")
    assert "true time 2026-02-02 10:00.\n" in (told := camp.hq("corrections", table, "--dry-run"))
    assert ("would correct 2 files" in told, days()) == (True, ["2026-01-20", None, None])
    camp.hq("corrections", table)
    copy_card("bb", "2000:01:01 05:00:00")
    eventually(lambda: days() == ["2026-01-20", "2026-02-02", "2026-02-02", None])

    page.goto(f"{camp.web.base_url}/sign-in")
    page.get_by_label("Name").fill("ada")
    page.get_by_label("Password").fill("correct horse")
    page.keyboard.press("Enter")
    page.locator("article", has_text="wrong clock").get_by_role("link").click()
    form = page.locator("form", has_text="Correct its clock")
    form.get_by_label("True time").fill("2026-06-01T05:00")
    form.get_by_label("For").select_option(index=2)
    form.get_by_role("button").click()
    expect(form).to_contain_text("Would correct 1 file")
    assert days()[-1] is None
    form.get_by_role("button", name="Confirm").click()
    eventually(lambda: days() == ["2026-01-20", "2026-02-02", "2026-02-02", "2026-06-01"])

    book = openpyxl.Workbook()
    for row in (["Station", "utm_x", "utm_y", "Setup_date", "Crew"], ["ridge", 684100, 648200, "2026-01-15", "A"]):
        book.active.append(row)
    book.save(table := camp.folder / "t.xlsx")
    page.goto(f"{camp.web.base_url}/stations/deployments")
    form = page.locator("form", has_text="Import a table")
    form.get_by_label("CSV file or workbook").set_input_files(table)
    form.get_by_role("button", name="Preview").click()
    expect(form).to_contain_text("Give the UTM zone")
    form.get_by_label("UTM zone").fill("29N")
    form.get_by_role("button", name="Preview").click()
    expect(form).to_contain_text("Would save 1 deployment; ignoring the column Crew")
    assert camp.web.get("/api/v1/deployments").json() == []
    form.get_by_role("button", name="Confirm").click()
    expect(page.locator("table")).to_contain_text("5.86179, -7.33713")
