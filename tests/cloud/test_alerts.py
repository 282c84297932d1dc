import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from browsing import match_faces, parts, signed_in
from pydantic import SecretStr
from samples import BOX, ape, column, deliver, other, report
from servers import eventually

from panthoot_cloud.alerts.courier import MQTT, Courier, destinations
from panthoot_cloud.alerts.lookout import Lookout
from panthoot_cloud.reception import Letter, receive
from panthoot_cloud.store.tables import Alert, Delivery, Sighting, now
from panthoot_core.boxes import Box
from panthoot_core.errors import PanthootError
from panthoot_core.link import Link, topic
from panthoot_core.messages import Gauges, StationStatus
from panthoot_core.settings import Settings


class Watching:
    def __init__(self, store, destinations=()):
        self.store, self.now, self.told = store, now(), 0
        self.lookout = Lookout(store, Settings(), list(destinations))

    def after(self, **time):
        """The alerts raised by then."""
        for step in (timedelta(), timedelta(**time)):
            self.now += step
            self.lookout.look(self.now)
        alerts = sorted(column(self.store, Alert), key=lambda alert: alert.id)[self.told :]
        self.told += len(alerts)
        return [f"{alert.title}: {alert.body}" for alert in alerts]


@pytest.fixture
def watching(any_store):
    return Watching(any_store)


def person(number, **fields):
    return report(number, other("person", "person", Box(number % 8 / 10, 0.2, 0.1, 0.5)), **fields)


def status(store, **backlog):
    message = StationStatus(bundle="b", backend="c", gauges=Gauges(backlog=backlog))
    receive(store, [Letter("north", message.channel, message.encode())])


def test_a_person_raises_one_alert_and_those_in_the_cooldown_one_more(watching):
    deliver(watching.store, person(1), report(2, other()))
    assert watching.after(seconds=5) == [
        "Person at ridge (north): person: 1 sighting in 1 file, 2026-01-02 00:00 by the camera's clock."
    ]
    deliver(watching.store, person(3), person(4), report(5, other("vehicle", "vehicle"), camera="ford"))
    assert [each[:15] for each in watching.after(minutes=5)] == ["Vehicle at ford"]
    assert ["2 sightings" in each for each in watching.after(minutes=11)] == [True]
    assert watching.after(hours=1) == []


@pytest.mark.parametrize("clock", [None, "2000-01-01", str(now().replace(microsecond=0))])
def test_a_card_gives_one_digest_whatever_its_clock_and_holds_up_no_other_camera(watching, clock):
    status(watching.store, ridge=500)
    for number in range(6):
        deliver(watching.store, person(number, at=clock))
        assert watching.after(seconds=20) == []
    deliver(watching.store, person(7, camera="ford"))
    assert [each[:14] for each in watching.after(seconds=5)] == ["Person at ford"]
    status(watching.store)
    assert ["6 sightings" in each for each in watching.after(seconds=5)] == [True]


def test_a_watch_counts_from_when_it_is_set_also_for_a_name_that_comes_later(watching):
    store, user = watching.store, signed_in(hq := parts(watching.store))
    deliver(store, report(1, ape([1, 0])), report(2, ape([0, 1])))
    for face, name in enumerate(["Fifi", "Flo"], 1):
        user.post("/api/v1/faces/name", json={"faces": [face], "name": name})
    for subject in ({"individual": 1}, {"label": "primate"}):
        user.post("/api/v1/watches", json=subject)
    assert watching.after(seconds=5) == []
    deliver(store, report(3, ape([1, 0])), report(4, other()))
    assert [each.split(":")[0] for each in watching.after(seconds=5)] == ["Primate at ridge (north)"]
    match_faces(hq)
    assert [each.split(":")[0] for each in watching.after(seconds=5)] == ["Fifi at ridge (north)"]


def test_a_silent_station_raises_one_alert(watching):
    status(watching.store)
    assert [len(watching.after(hours=hours)) for hours in (11, 2, 50)] == [0, 1, 0]


def test_a_stump_is_held_back_from_lists_and_alerts_until_it_is_released(watching):
    def shown():
        return len(user.get("/api/v1/sightings").json())

    store, user = watching.store, signed_in(parts(watching.store))
    stumps = [report(n, other("person", "person", BOX._replace(x=0.25 + n / 2000))) for n in range(12)]
    deliver(store, *stumps[:9])
    assert (len(watching.after(hours=1)), shown()) == (1, 9)
    deliver(store, *stumps[9:11])
    assert (watching.after(hours=1), shown()) == ([], 0)
    deliver(store, stumps[11], report(20, other()), person(21))
    assert (["1 sighting " in each for each in watching.after(hours=1)], shown()) == ([True], 2)
    user.put("/api/v1/spots/1", json={"held": False})
    assert (shown(), user.get("/api/v1/spots").json()[0]["sightings"]) == (14, 12)
    user.post("/api/v1/actions/undo")
    assert shown() == 2


def test_an_animal_that_rests_for_a_day_and_an_ape_on_its_seat_are_not_held_back(watching):
    deliver(watching.store, *(report(n, other(), at=f"2026-01-01 10:{n:02}", camera="ford") for n in range(20, 40)))
    deliver(watching.store, *(report(n, ape([1, 0])) for n in range(12)))
    watching.after(seconds=5)
    assert not any(column(watching.store, Sighting.held))


@pytest.fixture
def service():
    """It fails once, and then takes what is posted."""
    posted = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200 if len(posted) > 1 else 500)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield SecretStr(f"json://127.0.0.1:{server.server_port}/secret"), posted
        server.shutdown()


def test_an_alert_is_tried_again_until_apprise_and_the_broker_have_taken_it(store, mosquitto, service):
    (url, posted), heard = service, []
    link = Link(
        mosquitto.broker, "hq", [topic("+", "alert")], lambda _s, _c, payload: heard.append(json.loads(payload))
    )
    courier = Courier(store, addresses := destinations([url], link))
    deliver(store, person(1))
    Watching(store, addresses).after(seconds=5)
    for name in addresses:
        courier.deliver(name)
    with link:
        eventually(lambda: link.ready)
        for name in [*addresses] * 2:
            courier.deliver(name, now() + timedelta(minutes=1))
        assert [each["title"] for each in (*posted, *eventually(lambda: heard))] == ["Person at ridge (north)"] * 3
    assert [(each.attempts, each.delivered) for each in column(store, Delivery)] == [(2, True)] * 2
    assert MQTT in addresses
    assert "secret" not in str(list(addresses))


def test_a_url_that_apprise_does_not_know_stops_hq_without_being_shown():
    with pytest.raises(PanthootError, match="alert_urls") as refusal:
        destinations([SecretStr("nothing://hunter2")], None)
    assert "hunter2" not in str(refusal.value)
