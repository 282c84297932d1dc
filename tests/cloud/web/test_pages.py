"""The review pages in Chromium."""

import pytest
from playwright.sync_api import expect
from support import servers
from support.browsing import match_faces, parts, served, signed_in
from support.samples import animal, ape, column, deliver, face_picture, media_id, other, report, sure, taxon, unsure

from panthoot_cloud.decisions.catalogue import Catalogue
from panthoot_cloud.store.tables import Action, Face, Individual
from panthoot_core.species.taxonomy import group

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with servers.chromium() as launched:
        yield launched


@pytest.fixture
def hq(store, tmp_path):
    return parts(store, data=tmp_path / "hq", media_folders={"north": tmp_path})


@pytest.fixture
def catalogue(hq):
    return Catalogue(hq.store, "ana")


@pytest.fixture
def visit(hq, browser):
    """Opens a page in a browser of its own, as the user who is named after the role."""

    def open_page(path, role="reviewer"):
        contexts.append(context := browser.new_context(base_url=address))
        cookie = {"name": f"panthoot_{address.rpartition(':')[2]}", "value": signed_in(hq, role).cookies["panthoot_hq"]}
        context.add_cookies([cookie | {"url": address}])
        (page := context.new_page()).on("pageerror", lambda error: errors.append(error))
        page.goto(path)
        return page

    contexts, errors = [], []
    with served(hq) as address:
        yield open_page
        for context in contexts:
            context.close()
    assert errors == []


@pytest.fixture
def two_named(hq, catalogue):
    """Akwaba, Alina, and face 3, which looks like Akwaba."""
    deliver(hq.store, report(1, ape([1, 0])), report(2, ape([0, 1])), report(3, ape([1, 0.1])), face_picture(3))
    catalogue.name([1], "Akwaba")
    catalogue.name([2], "Alina")
    match_faces(hq)


def is_told(page, text):
    expect(page.locator("#toast")).to_contain_text(text)
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def answer(page, question, button):
    expect(page.get_by_role("dialog")).to_contain_text(question)
    page.get_by_role("button", name=button).click()
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def press(page, name):
    page.get_by_role("button", name=name).click()


def ticked(page):
    return sorted(int(box.input_value()) for box in page.locator(".tick :checked").all())


@pytest.mark.parametrize(("choice", "owner"), [("Leave it", 1), ("anyway", 2)])
def test_the_second_reviewer_is_told_and_chooses(hq, two_named, visit, choice, owner):
    first, second = visit("/review"), visit("/review", "admin")
    first.keyboard.press("1")
    is_told(first, "Confirmed 1 face as Akwaba")
    second.keyboard.press("2")
    answer(second, "reviewer confirmed 1 face as Akwaba", choice)
    expect(second.get_by_text("No face waits here")).to_be_visible()
    assert signed_in(hq).get("/api/v1/faces/3").json()["individual"]["id"] == owner


def test_a_profile_keeps_what_was_typed_beside_what_another_saved(hq, two_named, catalogue, visit):
    page = visit("/individuals/1")
    page.get_by_label("Notes").fill("A torn ear.")
    catalogue.describe(1, "Akwaba", "female", None, "")
    press(page, "Save")
    answer(page, "ana saved the profile of Akwaba: sex “female”", "Leave it")
    press(page, "Save")
    is_told(page, "Saved the profile of Akwaba: notes “A torn ear.”")
    assert column(hq.store, Individual.sex)[0] == "female"


def test_another_species_and_another_sex_are_asked_about(hq, two_named, catalogue, visit):
    deliver(hq.store, report(4, ape([-1, 0], label="gorilla")))
    catalogue.name([4], "Koko")
    match_faces(hq)
    page = visit("/review")
    page.get_by_label("Somebody else").select_option(label="Koko (gorilla)")
    press(page, "Confirm as chosen")
    answer(page, "relabels 1 face from chimpanzee to gorilla", "Leave it")
    assert column(hq.store, Face.verdict).count(None) == 1

    catalogue.describe(1, "Akwaba", "female", "adult", "")
    catalogue.describe(2, "Alina", "male", None, "")
    page.goto("/individuals/1")
    page.get_by_label("This is really").select_option(label="Alina")
    press(page, "Merge")
    answer(page, "Akwaba is recorded as female, but Alina stays male", "anyway")
    profile = signed_in(hq).get("/api/v1/individuals/2").json()
    assert (profile["age_class"], profile["notes"]) == ("adult", "Recorded as female under the name Akwaba.")


def test_the_next_face_waits_for_new_candidates_and_typing_goes_on_through_that(hq, two_named, visit):
    deliver(hq.store, report(4, ape([-1, 0])))
    match_faces(hq)
    page = visit("/review")
    page.keyboard.press("n")
    is_told(page, "Named 1 face New 1")
    expect(page.get_by_text("Matching…")).to_be_visible()
    expect(page.locator(".candidate")).to_have_count(0)
    page.keyboard.type("tMa")
    deliver(hq.store, report(5, ape([0, -1])))
    match_faces(hq)
    expect(page.locator(".candidate")).to_have_count(3)
    page.keyboard.type("xuns\n")
    is_told(page, "Named 1 face Maxuns")
    assert signed_in(hq).get("/api/v1/faces/3").json()["individual"]["name"] == "Maxuns"
    assert column(hq.store, Action.kind) == ["name"] * 4


def test_a_rejected_face_stays_and_shows_who_was_ruled_out(hq, two_named, visit):
    state = signed_in(hq).get("/api/v1/faces/3").json()["state"]
    page = visit(f"/review?state={state}")
    deliver(hq.store, report(4, ape([1, 0.1])))
    page.keyboard.press("r")
    is_told(page, "Ruled Akwaba out")
    match_faces(hq)
    expect(page.locator(".candidate h2 a")).to_have_text(["Alina"])
    expect(page.get_by_text("Ruled out: Akwaba")).to_be_visible()


def test_a_group_goes_to_the_chosen_individual_and_unticked_faces_stay_unticked(hq, two_named, visit):
    deliver(hq.store, *(report(n, ape([-1, 0])) for n in range(4, 8)), *(report(n, ape([0, -1])) for n in (8, 9, 10)))
    match_faces(hq)
    page = visit("/review/groups")
    for face in (6, 7, 9):
        page.locator(f".tick [value='{face}']").uncheck()
    page.get_by_label("A known individual").first.select_option(label="Alina")
    press(page, "Confirm as chosen")
    is_told(page, "Confirmed 2 faces as Alina")
    assert (page.locator(".tick").count(), ticked(page)) == (5, [8, 10])


def test_more_faces_than_a_page_holds_are_split_off(hq, catalogue, visit):
    deliver(hq.store, *(report(n, ape([1, 0]), at="2000-01-01" if n < 3 else None) for n in range(70)))
    catalogue.name(range(1, 71), "Fifi")
    page = visit("/individuals/1")
    expect(page.get_by_role("link", name="3 sightings with a wrong clock")).to_be_visible()
    press(page, "Tick all")
    page.get_by_role("link", name="Show all faces").click()
    for place in range(60, 65):
        page.locator(".tick input").nth(place).check()
    page.get_by_label("Name for the ticked faces").fill("Aïchä Søl")
    press(page, "Split")
    is_told(page, "Split 65 faces from Fifi")

    page.goto("/individuals")
    page.get_by_label("Find an individual").fill("aicha sol")
    expect(page.locator(".card:visible h2")).to_have_text(["Aïchä Søl"])


def test_after_back_the_ticks_are_on_the_same_sightings(hq, visit):
    deliver(hq.store, *(report(n, other()) for n in range(4)))
    page = visit("/species?label=deer")
    page.locator(".tick input[value='3']").check()
    page.get_by_role("link", name="open").first.click()
    expect(page.get_by_role("button", name="Relabel")).to_be_visible()
    deliver(hq.store, report(4, other()), report(5, other()))
    page.go_back()
    expect(page.locator(".tick")).to_have_count(6)
    page.wait_for_load_state()
    assert ticked(page) == [3]


def test_the_last_page_of_a_label_leads_back_to_those_passed_over(hq, visit):
    deliver(hq.store, report(1, *[other()] * 61))
    page = visit("/species?label=deer")
    page.get_by_role("link", name="Next page").click()
    expect(page.locator(".tick")).to_have_count(1)
    page.wait_for_load_state()
    page.keyboard.type("ac")
    page.get_by_role("link", name="Go back to the first page").click()
    expect(page.locator(".tick")).to_have_count(60)
    expect(page.get_by_role("link", name="Next page")).to_have_count(0)


def test_filters_and_the_next_page_follow_what_arrives(hq, visit):
    page = visit("/?limit=2", "viewer")
    family = group(taxon("leopard").lineage[:3])
    cats = [animal([1, 0], sure("leopard")), animal([1, 0], unsure(family))]
    for number, track in enumerate([*cats, other(), other(), other()], 1):
        deliver(hq.store, report(number, track))
        expect(page.locator("article").first).to_have_attribute("data-id", str(number))
    expect(page.get_by_label("Species").locator("option")).to_have_text(["All", "cat family", "deer", "leopard"])
    page.get_by_role("link", name="Older").click()
    expect(page.locator("article h2 a")).to_have_text(["deer", "cat family"])
    page.wait_for_load_state()
    page.get_by_label("Species").select_option("cat family")
    expect(page.locator("article h2 a")).to_have_text(["cat family", "leopard"])
    expect(page.get_by_role("link", name="Older")).to_be_hidden()


def test_the_player_says_why_it_cannot_play(hq, visit, tmp_path):
    deliver(hq.store, *(report(n, other(), path=f"{n}.mp4", found={"duration": 2.0}) for n in (1, 2)))
    (tmp_path / "2.mp4").write_text(media_id(3))
    page = visit("/sightings/1", "viewer")
    expect(page.get_by_text("HQ cannot reach this file")).to_be_visible()
    page.goto("/sightings/2")
    page.locator("video").evaluate("video => video.play().catch(() => {})")
    expect(page.get_by_text("Another file has since taken this one's place")).to_be_visible()


def test_a_log_entry_has_its_number_pictures_and_links(two_named, catalogue, visit):
    action = catalogue.confirm([3], 1)
    entry = (page := visit("/log")).get_by_role("row").nth(1)
    expect(entry.get_by_role("cell").first).to_have_text(str(action.id))
    expect(entry.get_by_role("link", name="Akwaba")).to_have_attribute("href", "/individuals/1")
    entry.get_by_role("img", name="Face 3").click()
    expect(page.get_by_text("confirmed by ana")).to_be_visible()


def test_a_reviewer_marks_a_person_and_an_admin_clears_it(two_named, visit):
    page = visit("/sightings/3")
    press(page, "person")
    expect(page.get_by_text("It is blurred because it may be a person")).to_be_visible()
    page = visit("/sightings/3", "admin")
    page.get_by_label("It is really a").fill("chimpanzee")
    page.once("dialog", lambda question: question.accept())
    press(page, "Clear it")
    expect(page.get_by_role("img", name="Face")).to_be_visible()


def test_a_reviewer_changes_to_french(hq, two_named, visit):
    page = visit("/review")
    press(page, "Français")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Qui est-ce")
    page.wait_for_load_state()
    page.keyboard.press("1")
    is_told(page, "1 visage confirmé comme étant Akwaba")
    page.locator("#toast").get_by_role("button", name="Annuler").click()
    is_told(page, "annulée")
    page.goto("/")
    expect(page.locator("#connection")).to_have_text("en direct")
    deliver(hq.store, report(4, animal([1, 0], sure("blue duiker"))))
    expect(page.get_by_role("link", name="céphalophe bleu")).to_be_visible()
    expect(page.get_by_role("option", name="céphalophe bleu")).to_be_attached()
