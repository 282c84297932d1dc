import pytest
from support.browsing import match_faces
from support.samples import ape, deliver, face_picture, jpeg, other, report


def test_every_catalogue_action_works_through_the_api(hq, admin):
    def post(path, **body):
        answer = admin.post(f"/api/v1/{path}", json=body)
        assert answer.status_code == 200, answer.text

    def get(path):
        match_faces(hq)
        return admin.get(f"/api/v1/{path}").json()

    deliver(hq.store, *(report(n, ape([n // 2, 1 - n // 2])) for n in range(4)), face_picture(0))
    assert [group["faces"] for group in get("groups")] == [[1, 2], [3, 4]]
    admin.post("/api/v1/enrol", data={"name": "Fifi", "crops": "true"}, files={"photos": ("a.jpg", jpeg())})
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
    assert admin.get(get("sightings?before=2")[0]["faces"][0]["picture"]).content == jpeg()


def test_a_refusal_gives_its_cause(admin):
    missing = admin.post("/api/v1/faces/name", json={"faces": [7], "name": "Fifi"})
    unreadable = admin.post("/api/v1/enrol", data={"name": "Fifi"}, files={"photos": ("notes.jpg", b"text")})
    assert (missing.status_code, missing.json()["detail"]) == (404, "There is no face 7.")
    assert (unreadable.status_code, unreadable.json()["detail"][:24]) == (422, "notes.jpg: not a picture")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", [4, 3, 2, 1]),
        ("station=south&camera=&label=", [4]),
        ("camera=1&label=Deer", [1]),
        ("individual=1", [3, 2]),
        ("start=2026-01-02&end=2026-01-04", [1, 2, 3]),
        ("start=2026-01-02&end=2026-01-04&before=2", [3]),
        ("before=3&limit=1", [2]),
        ("bad_clock=true", [4]),
    ],
)
def test_sightings_are_filtered_and_paged(hq, admin, query, expected):
    deliver(hq.store, report(3, other()), report(2, ape([1, 0])), report(1, ape([1, 0]), camera="ford"))
    deliver(hq.store, report(4, other(), at="2000-01-01"), station="south")
    admin.post("/api/v1/faces/name", json={"faces": [1]})
    match_faces(hq)
    assert [each["id"] for each in admin.get(f"/api/v1/sightings?{query}").json()] == expected


def test_a_name_settles_the_label_and_the_history_shows_it(hq, admin):
    def relabel(label):
        return admin.post("/api/v1/species/correct", json={"sightings": [1], "label": label}).status_code

    deliver(hq.store, report(1, ape([1, 0], label="animal")))
    assert relabel("deer") == 200
    named = admin.post("/api/v1/faces/name", json={"faces": [1], "species": "gorilla"}).json()
    assert named["summary"] == "named 1 face New 1. That relabels 1 face from deer to gorilla."
    assert len(admin.get("/api/v1/sightings?label=gorilla").json()) == 1
    assert relabel("deer") == 409
    admin.post("/api/v1/actions/undo")
    history = admin.get("/api/v1/sightings/1").json()["history"]
    assert [each["label"] for each in history] == ["animal", "deer", "gorilla", "deer"]


def test_a_photo_finds_its_individual_and_is_not_stored(hq, admin):
    match_faces(hq)
    for name, colour in {"Fifi": "face", "Flo": "other face"}.items():
        admin.post("/api/v1/enrol", data={"name": name, "crops": "true"}, files={"photos": ("a.jpg", jpeg(colour))})
    form = {"data": {"crops": "true"}, "files": {"photo": ("b.jpg", jpeg("other face"))}}
    assert admin.post("/api/v1/search", **form).json()["candidates"][0]["name"] == "Flo"
    assert "Flo" in admin.post("/review/search", **form).text
    assert len(admin.get("/api/v1/faces").json()) == 2


def test_the_survey_and_a_profile_equal_a_case_worked_out_by_hand(hq, admin):
    times = ["01 06:00", "01 06:29", "01 06:58", "01 07:28", "05 06:00", "20 06:00"]
    deliver(hq.store, *(report(n, other(), at=f"2026-01-{at}") for n, at in enumerate(times)))
    for number, at in enumerate(["01-02 09:00", "01-02 09:01", "03-02 09:00", "03-02 09:20"], 10):
        deliver(hq.store, report(number, ape([1, 0]), at=f"2026-{at}", found={"time_is_guess": number > 11}))
    deliver(hq.store, report(20, other(), at="2099-01-01"))
    admin.post("/api/v1/faces/name", json={"faces": [1, 3], "name": "Fifi"})
    admin.post("/api/v1/faces/name", json={"faces": [2, 4], "name": "Flo"})
    out = {"camera": "ridge", "start": "2026-01-01", "end": "2026-01-10", "down1_from": "2026-01-05"}
    admin.post("/api/v1/deployments", json=out | {"down1_until": "2026-01-06"})

    survey = admin.get("/api/v1/survey").json()
    assert (survey["days"], survey["untimed"], survey["guessed"]) == (8, 1, 1)
    assert [tuple(each.values()) for each in survey["species"]] == [("deer", 4, 2, 25.0), ("chimpanzee", 2, 1, 12.5)]
    assert [(each["name"], each["detections"]) for each in survey["places"]] == [("ridge", 3), ("ridge (north)", 3)]
    assert {hour: count for hour, count in enumerate(survey["hours"]) if count} == {6: 3, 7: 1, 9: 1}
    assert survey["discovered"] == ["2026-01-02"] * 2
    assert admin.get("/api/v1/survey?label=deer&end=2026-01-02").json()["places"][0]["per_100_days"] == 100

    profile = admin.get("/api/v1/individuals/1").json()
    assert [each["count"] for each in profile["life"]["months"]] == [1, 0, 1]
    assert [(each["name"], each["days"]) for each in profile["seen_with"]] == [("Flo", 1)]
