import threading

import pytest
from fastapi.testclient import TestClient
from painted import painted_models
from samples import ape, deliver, face_picture, jpeg, other, report

from panthoot_cloud.accounts import MAX_FAILURES_PER_MINUTE, Accounts
from panthoot_cloud.individuals.identifier import Identifier
from panthoot_cloud.species.refiner import Refiner
from panthoot_cloud.web import create_app

PASSWORD = "correct horse"


@pytest.fixture
def visitor(store):
    with TestClient(
        create_app(store, painted_models, Refiner(store, "neighbours", 0.95), threading.Event()),
        follow_redirects=False,
    ) as client:
        yield client


@pytest.fixture
def user(store, visitor):
    visitor.get("/sign-in", params={"token": Accounts(store).new_link()})
    return visitor


def test_everything_needs_a_login(visitor):
    assert visitor.get("/").headers["location"] == "/sign-in"
    paths = {"/events": ["get"], "/api/v1/openapi.json": ["get"], **visitor.app.openapi()["paths"]}
    assert len(paths) > 15
    for path, methods in paths.items():
        for method in methods:
            assert visitor.request(method, path.format(individual=1, face=1, sighting=1)).status_code == 401, path


def test_a_link_works_once_and_signing_out_ends_the_session(store, visitor):
    link = f"/sign-in?token={Accounts(store).new_link()}"
    assert "HttpOnly" in visitor.get(link).headers["set-cookie"]
    cookies = dict(visitor.cookies)
    visitor.post("/sign-out")
    visitor.cookies.update(cookies)
    assert (visitor.get("/api/v1/status").status_code, visitor.get(link).status_code) == (401, 403)


def test_a_password_signs_in_and_guessing_is_slowed(store, visitor):
    def attempt(password):
        return visitor.post("/sign-in", data={"name": "ADA ", "password": password}).status_code

    Accounts(store).set_password("Ada", PASSWORD)
    assert attempt(PASSWORD) == 303
    assert [attempt("wrong") for _ in range(MAX_FAILURES_PER_MINUTE + 1)][-2:] == [403, 429]


def test_another_site_cannot_change_anything(user):
    assert user.post("/api/v1/actions/undo", headers={"Origin": "http://testserver:81"}).status_code == 403


def test_peoples_text_stays_text_on_the_page(store, user):
    deliver(store, report(1, ape([1, 0]), other(label="<b>deer"), camera="<script>x</script>", path="<img src=x>"))
    user.post("/api/v1/faces/name", json={"faces": [1], "name": "<i>Fifi"})
    page = user.get("/").text
    for text in ("b>deer", "script>x", "img src=x>", "i>Fifi"):
        assert f"<{text}" not in page
        assert f"&lt;{text.replace('>', '&gt;')}" in page


def test_every_catalogue_action_works_through_the_api(store, user):
    def post(path, **body):
        answer = user.post(f"/api/v1/{path}", json=body)
        assert answer.status_code == 200, answer.text

    def get(path):
        Identifier(store, painted_models().face_embedder, "fitted").catch_up()
        return user.get(f"/api/v1/{path}").json()

    deliver(store, *(report(n, ape([n // 2, 1 - n // 2])) for n in range(4)), face_picture(0))
    assert [group["faces"] for group in get("groups")] == [[1, 2], [3, 4]]
    user.post("/api/v1/enrol", data={"name": "Fifi", "crops": "true"}, files={"photos": ("a.jpg", jpeg())})
    assert [face["id"] for face in get("faces?state=known")] == [4, 3]
    post("faces/name", faces=[1, 2], name="Goblin")
    post("faces/confirm", faces=[3], individual=1)
    post("faces/reject", faces=[4], individual=1)
    post("individuals/2/split", faces=[2], name="Mike")
    post("individuals/3/merge", into=2)
    post("individuals/2/rename", name="Freud")
    post("faces/unidentifiable", faces=[1])
    post("actions/undo")
    assert [(each["name"], each["confirmed_faces"]) for each in get("individuals")] == [("Fifi", 2), ("Freud", 2)]
    assert len(get("actions")) == 9
    assert user.get(get("sightings?before=2")[0]["faces"][0]["picture"]).content == jpeg()


def test_a_refusal_gives_its_cause(user):
    missing = user.post("/api/v1/faces/name", json={"faces": [7], "name": "Fifi"})
    unreadable = user.post("/api/v1/enrol", data={"name": "Fifi"}, files={"photos": ("notes.jpg", b"text")})
    assert (missing.status_code, missing.json()["detail"]) == (404, "There is no face 7.")
    assert (unreadable.status_code, unreadable.json()["detail"][:24]) == (422, "notes.jpg: not a picture")
