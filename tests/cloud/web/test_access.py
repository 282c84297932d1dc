"""Who may see and do what."""

import hashlib
import io
import re
import zipfile

import av
import pytest
from PIL import Image
from support.browsing import PASSWORD, match_faces, routes, signed_in, visitor
from support.painted import paint, write_clip
from support.samples import ape, deliver, face_picture, other, report

from panthoot_cloud.accounts.users import MAX_FAILURES, ROLES

OPEN = {"GET /sign-in", "POST /sign-in", "POST /language", "GET /health"}
ADMINS = """POST /sightings/1/clear, POST /history/import,
    POST /sightings/1/original, GET /sightings/1/original, POST /deployments, POST /deployments/import,
    PUT /deployments/1, DELETE /deployments/1, POST /alerts/test, GET /users, POST /users, DELETE /users"""
REVIEWERS_READ = """/empty-files /empty-files/1 /visits/history /api/v1/history /api/v1/history/1/unused
    /review /review/groups /review/search /species /exports /log /api/v1/actions /api/v1/exports/files/1"""
ANYONE_CHANGES = "/sign-out /api/v1/me/password /api/v1/me/tokens"

POSITION = {"latitude": "5.87654", "longitude": "-7.34567"}
DEPLOYMENT = {"camera": "ridge", "start": "2026-01-01", "end": "2026-03-01", "utc_offset": "0", **POSITION}


def least_role(method, path):
    if f"{method} {path.removeprefix('/api/v1')}" in re.split(r",\s+", ADMINS):
        return "admin"
    if method in ("GET", "HEAD"):
        return "reviewer" if path in REVIEWERS_READ.split() else "viewer"
    return "viewer" if path in ANYONE_CHANGES.split() else "reviewer"


def everything_shown(client):
    """The text of every page and list, by its address. Without times, as 12:00:45.87 would pass for a position."""
    client.app.state.hq.stop.set()  # or the event streams would never end
    paths = [path for method, path in routes(client) if method == "GET"]
    return {path: re.sub(r"\d\d:\d\d:\d\d\.\d+", "", client.get(path).text) for path in paths}


def test_nothing_but_signing_in_and_health_answers_without_a_login(hq):
    deliver(hq.store, report(1, ape([1, 0])), face_picture(1))
    client = visitor(hq)
    for method, path in routes(client):
        for headers in ({}, {"Authorization": "Bearer guess"}, {"Cookie": "panthoot_hq=guess"}):
            answer = client.request(method, path, headers=headers)
            is_shut = answer.status_code == 401 or answer.headers.get("location", "").startswith("/sign-in")
            assert is_shut != (f"{method} {path}" in OPEN), (method, path)
    assert client.get("/health").json() == {"ok": True}


@pytest.mark.parametrize("role", ROLES)
def test_each_role_gets_exactly_as_far_as_it_should(hq, role):
    hq.stop.set()
    client = signed_in(hq, role)
    for method, path in routes(client):
        if f"{method} {path}" not in OPEN and path != "/sign-out":
            status = client.request(method, path).status_code
            assert (status == 403) == (ROLES.index(role) < ROLES.index(least_role(method, path))), (method, path)
            assert status < 500
            assert status != 401


def test_only_admins_get_exact_positions(hq, admin):
    deliver(hq.store, report(1, other()))
    action = admin.post("/api/v1/deployments", json=DEPLOYMENT).json()["id"]
    assert {"/api/v1/deployments", "/api/v1/survey", "/stations/deployments"} == {
        path for path, text in everything_shown(admin).items() if "5.876" in text
    }
    reviewer = signed_in(hq, "reviewer")
    assert [path for path, text in everything_shown(reviewer).items() if re.search(r"5\.87|7\.34", text)] == []
    for name in ("camtrap-dp", "secr"):
        files = zipfile.ZipFile(
            io.BytesIO(reviewer.get(reviewer.post(f"/api/v1/exports/{name}").json()["download"]).content)
        )
        assert not any(re.search(rb"5\.87|7\.34", files.read(each)) for each in files.namelist())
    exact = admin.post("/api/v1/exports/camtrap-dp", json={"exact": True}).json()["download"]
    assert reviewer.get(exact).status_code == 404
    assert reviewer.post("/api/v1/exports/secr", json={"exact": True}).status_code == 403
    assert reviewer.post("/api/v1/actions/undo", json={"action": action}).status_code == 403


def land(hq, path, number, *tracks, **found):
    media = hashlib.sha256(path.read_bytes()).hexdigest()
    deliver(hq.store, report(number, *tracks, media=media, path=path.name, found=found))
    return f"/api/v1/media/{media}/file"


def test_a_file_is_served_without_its_metadata_and_only_while_it_is_the_same(hq, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    (exif := Image.Exif())[0x010E] = "5.87654"
    paint().save(inbox / "a.jpg", exif=exif, comment="5.87654")
    write_clip(inbox / "b.avi", [paint()] * 8, codec="mjpeg", pixel_format="yuvj420p", comment="5.87654")
    paint(("deer", (0, 0, 1, 1))).save(inbox / "c.jpg")
    photo, clip = land(hq, inbox / "a.jpg", 1, other()), land(hq, inbox / "b.avi", 2, other(), duration=2.0)
    overwritten = land(hq, inbox / "c.jpg", 3, other())
    paint().save(inbox / "c.jpg")

    viewer = signed_in(hq, "viewer")
    assert Image.open(io.BytesIO(viewer.get(photo).content)).size == paint().size
    with av.open(io.BytesIO(viewer.get(clip).content)) as played:
        assert (played.streams.video[0].cctx.name, len(list(played.decode()))) == ("h264", 8)
    assert b"5.87654" not in viewer.get(photo).content + viewer.get(clip).content
    assert viewer.get(overwritten).status_code == 404


def test_a_station_cannot_name_a_file_outside_its_folder(hq, admin, tmp_path):
    (tmp_path / "inbox").mkdir()
    paint().save(tmp_path / "private.jpg")
    media = hashlib.sha256((tmp_path / "private.jpg").read_bytes()).hexdigest()
    deliver(hq.store, report(1, other(), media=media, path="../private.jpg"))
    assert admin.get(f"/api/v1/media/{media}/file").status_code == 404


def test_people_are_seen_sharp_only_by_admins_and_that_is_logged(hq, admin, tmp_path):
    (tmp_path / "inbox").mkdir()
    paint().save(tmp_path / "inbox" / "a.jpg")
    file, reviewer = land(hq, tmp_path / "inbox" / "a.jpg", 1, other("person", "person")), signed_in(hq, "reviewer")
    reviewer.post("/api/v1/species/correct", json={"sightings": [1], "label": "deer"})
    assert (reviewer.get(file).status_code, reviewer.get("/api/v1/sightings/1").json()["file"]) == (403, None)
    assert [admin.get(file).status_code for _ in range(2)] == [200, 200]
    assert [each["kind"] for each in admin.get("/api/v1/actions").json()] == ["access", "correct"]


def test_peoples_text_stays_text_on_every_page(hq, admin):
    text = "<x-y a='\"b\"'>"
    tracks = ape([1, 0]), ape([0, 1]), other(label=text)
    deliver(hq.store, report(1, *tracks, camera=text, path=f"{text}/a.jpg", found={"error": text, "status": "partial"}))
    for method, path, body in [
        ("POST", "faces/name", {"faces": [1], "name": "Fifi"}),
        ("PUT", "individuals/1", {"name": text, "notes": f"</textarea>{text}"}),
        ("POST", "deployments", DEPLOYMENT | {"camera": text, "place": text}),
        ("POST", "corrections", {"camera": text, "hours": 1}),
        ("POST", "watches", {"individual": 1}),
        ("POST", "me/tokens", {"label": text}),
        ("POST", "users", {"name": text, "password": PASSWORD}),
    ]:
        assert admin.request(method, f"/api/v1/{path}", json=body).status_code == 200
    match_faces(hq)
    pages = {path: page for path, page in everything_shown(admin).items() if page.lstrip().startswith("<!doctype")}
    pages["error"] = (
        admin.get("/species", params={"like": text}).text + admin.get("/species", params={"label": text}).text
    )
    assert sum("&lt;x-y" in page for page in pages.values()) >= 12
    assert [path for path, page in pages.items() if "<x-y" in page or "a='\"" in page] == []


def test_a_link_works_once_and_signing_out_ends_the_session(hq):
    client, link = visitor(hq), f"/sign-in?token={hq.accounts.new_link()}"
    assert "HttpOnly" in client.get(link).headers["set-cookie"]
    cookies = dict(client.cookies)
    client.post("/sign-out")
    client.cookies.update(cookies)
    assert (client.get("/api/v1/status").status_code, client.get(link).status_code) == (401, 403)


def test_a_password_signs_in_to_hqs_own_pages_and_guessing_is_stopped(hq):
    def attempt(password, then="/"):
        return visitor(hq).post("/sign-in", data={"name": "ADA ", "password": password, "then": then})

    hq.accounts.save_user("Ada", PASSWORD)
    assert [attempt(PASSWORD, each).headers["location"] for each in ("/log?a=1", "//x.example")] == ["/log?a=1", "/"]
    assert {attempt("wrong").status_code for _ in range(MAX_FAILURES)} == {403}
    assert attempt(PASSWORD).status_code == 429


@pytest.mark.parametrize(
    "headers", [{"Origin": "http://testserver:81"}, {"Sec-Fetch-Site": "same-site"}, {"Origin": ""}]
)
def test_a_cookie_alone_changes_nothing(admin, headers):
    assert admin.post("/api/v1/me/tokens", json={"label": "a"}, headers=headers).status_code == 403


def test_a_token_has_its_users_present_role_until_it_is_revoked(hq, admin):
    reviewer, program = signed_in(hq, "reviewer"), visitor(hq)
    token = reviewer.post("/api/v1/me/tokens", json={"label": "R"}).json()["token"]
    program.headers = {"Authorization": f"Bearer {token}"}
    assert program.post("/api/v1/actions/undo").status_code == 404
    admin.post("/api/v1/users", json={"name": "reviewer", "role": "viewer"})
    assert program.post("/api/v1/actions/undo").status_code == 403
    reviewer.delete("/api/v1/me/tokens?label=R")
    assert program.get("/api/v1/status").status_code == 401


def test_the_last_admin_stays_and_a_new_password_needs_the_old(hq, admin):
    assert admin.delete("/api/v1/users?name=admin").status_code == 409
    assert admin.post("/api/v1/users", json={"name": "admin", "role": "viewer"}).status_code == 409
    elsewhere = signed_in(hq)
    admin.cookies = admin.post("/api/v1/me/password", json={"password": PASSWORD}).cookies
    assert elsewhere.get("/api/v1/me").status_code == 401
    assert admin.post("/api/v1/me/password", json={"password": PASSWORD, "present": "wrong"}).status_code == 403


def test_a_body_past_its_limit_is_refused_whether_or_not_it_says_its_length(admin):
    for content in (bytes(3_000_000), iter([bytes(1_000_000)] * 3)):
        headers = {"Content-Type": "application/json"}
        assert admin.post("/api/v1/faces/name", content=content, headers=headers).status_code == 413
