import html
import json
import re
import socketserver
import threading
from collections import Counter
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from pydantic import SecretStr
from sqlalchemy import NullPool, create_engine, event, make_url
from sqlalchemy.exc import OperationalError
from support.browsing import match_faces, parts, signed_in
from support.painted import paint
from support.samples import animal, ape, column, deliver, other, report, sure
from support.servers import eventually

from panthoot_cloud.alerts.delivery import MQTT, AlertSender, destinations
from panthoot_cloud.alerts.monitor import SightingMonitor
from panthoot_cloud.backup import back_up, restore
from panthoot_cloud.ingest.reception import Envelope, receive
from panthoot_cloud.store import DATABASE_FILE, Store, migrate
from panthoot_cloud.store.tables import Alert, Delivery, Occurrence, now
from panthoot_core.errors import PanthootError
from panthoot_core.protocol.messages import Gauges, PictureMessage, StationStatus
from panthoot_core.protocol.mqtt import Link, topic
from panthoot_core.settings import Settings
from panthoot_core.vision.boxes import Box
from panthoot_core.vision.pictures import to_jpeg


class Watching:
    def __init__(self, store, destinations=()):
        self.store, self.now, self.told = store, now(), 0
        self.sighting_monitor = SightingMonitor(store, Settings(), list(destinations))

    def after(self, **time):
        """The alerts raised by then."""
        for step in (timedelta(), timedelta(**time)):
            self.now += step
            self.sighting_monitor.look(self.now)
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
    receive(store, [Envelope("north", message.channel, message.encode())])


def test_a_person_raises_one_alert_and_those_in_the_cooldown_one_more(watching):
    deliver(watching.store, person(1), report(2, other()))
    assert watching.after(seconds=5) == [
        "Person at ridge (north): person: 1 sighting in 1 file, 2026-01-02 00:00 by the camera's clock."
    ]
    deliver(watching.store, person(3), person(4), report(5, other("vehicle", "vehicle"), camera="ford"))
    assert [each[:15] for each in watching.after(minutes=5)] == ["Vehicle at ford"]
    assert ["2 sightings" in each for each in watching.after(minutes=11)] == [True]
    assert watching.after(hours=1) == []


@pytest.mark.parametrize(
    "clock", [None, "2000-01-01", str(now().replace(microsecond=0))], ids=["none", "reset", "right"]
)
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


def label(user, sighting, name):
    assert user.post("/api/v1/species/correct", json={"sightings": [sighting], "label": name}).status_code == 200


def titles(alerts):
    return [each.split(" at ")[0] for each in alerts]


class Phone:
    """A destination, which may be out of reach."""

    def __init__(self, store):
        self.is_on, self.got, self.now = True, [], now()
        self.alert_sender = AlertSender(store, {"phone": self.take})

    def take(self, alert, _reached):
        self.got += [f"{alert.title}: {alert.body}"] * self.is_on
        return self.is_on

    def later(self):
        self.now += timedelta(hours=1)
        self.alert_sender.deliver("phone", self.now)
        return self.got


@pytest.mark.parametrize(("given", "title"), [("person", "Person"), ("human", "Person"), ("vehicle", "Vehicle")])
def test_an_old_sighting_that_is_relabelled_raises_its_alert_once(store, given, title):
    watching, user = Watching(store), signed_in(parts(store), "reviewer")
    deliver(store, report(1, other()))
    assert watching.after(days=30) == []
    label(user, 1, given)
    assert titles(watching.after(seconds=5)) == [title]
    label(user, 1, given)
    assert watching.after(hours=1) == []


def test_a_later_analysis_that_finds_a_person_in_an_animal_raises_an_alert(watching):
    deliver(watching.store, report(1, other()))
    assert watching.after(seconds=5) == []
    deliver(watching.store, report(1, other("person", "person"), revision=2))
    assert titles(watching.after(seconds=5)) == ["Person"]


@pytest.mark.parametrize("given", ["blank", "animal", "deer"])
def test_a_false_person_raises_no_alert_unless_that_is_undone(store, given):
    watching, user = Watching(store), signed_in(parts(store))
    deliver(store, person(1), report(2, other()))
    assert watching.after(seconds=0) == []
    label(user, 1, given)
    assert watching.after(days=2) == []
    user.post("/api/v1/actions/undo")
    assert titles(watching.after(seconds=5)) == ["Person"]


def test_an_alert_that_is_not_through_yet_loses_its_false_sightings_and_is_withdrawn_with_the_last(any_store):
    watching, phone, user = Watching(any_store, ["phone"]), Phone(any_store), signed_in(parts(any_store))
    deliver(any_store, person(1), person(2), person(3, camera="ford"))
    phone.is_on = False
    assert (len(watching.after(seconds=5)), phone.later()) == (2, [])
    for sighting in (1, 3):
        label(user, sighting, "blank")
    phone.is_on = True
    assert (
        phone.later()
        == phone.later()
        == ["Person at ridge (north): person: 1 sighting in 1 file, 2026-01-03 00:00 by the camera's clock."]
    )
    assert {each["sightings"][0]: each["withdrawn"] for each in user.get("/api/v1/alerts").json()} == {
        2: False,
        3: True,
    }
    assert user.get("/alerts").text.count("Withdrawn") == 1


def test_an_alert_that_waited_through_the_upgrade_can_be_withdrawn(tmp_path, database_url):
    url = make_url(database_url or f"sqlite:///{tmp_path / DATABASE_FILE}")
    url = url.set(drivername="postgresql+psycopg") if database_url else url
    with create_engine(url, poolclass=NullPool).begin() as connection:
        migrate(connection, "0003")
        connection.exec_driver_sql(
            """INSERT INTO occurrences (id, subject, station, camera, sighting_id, at, told_at) VALUES
            (1, 'person', 'north', 'ridge', 1, '2026-01-01 09:00:00', '2026-01-01 09:00:05'),
            (2, 'person', 'north', 'ridge', 2, '2026-01-01 09:00:01', '2026-01-01 09:00:05'),
            (3, 'person', 'north', 'ford', 3, '2026-01-01 09:00:01', '2026-01-01 09:00:05')"""
        )
        connection.exec_driver_sql("INSERT INTO alerts VALUES (1, 'north', 'Person', '', '[1]', '2026-01-01 09:00:06')")
        connection.exec_driver_sql("INSERT INTO deliveries VALUES (1, 'phone', 1, '2026-01-01 09:00:11', false)")
    with Store(url) as store:
        assert Counter(column(store, Occurrence.alert_id)) == {1: 2, None: 1}
        assert (Phone(store).later(), column(store, Alert.withdrawn)) == ([], [True])


@pytest.fixture
def named(store):
    """An admin, who has named Fifi and Flo, and watches for Fifi."""
    user = signed_in(parts(store))
    deliver(store, report(1, ape([1, 0])), report(2, ape([0, 1])))
    for face, name in enumerate(["Fifi", "Flo"], 1):
        user.post("/api/v1/faces/name", json={"faces": [face], "name": name})
    user.post("/api/v1/watches", json={"individual": 1})
    return user


def watched(user):
    return [each["name"] for each in user.get("/api/v1/watches").json()]


@pytest.mark.parametrize(
    "change",
    [
        ("POST", "faces/reject", {"faces": [3], "individual": 1}),
        ("POST", "faces/confirm", {"faces": [3], "individual": 2}),
        ("POST", "actions/undo", None),
        ("DELETE", "watches/1", None),
    ],
)
def test_a_name_that_is_taken_back_or_no_longer_watched_raises_no_alert(store, named, change):
    watching = Watching(store)
    deliver(store, report(3, ape([1, 0])))
    named.post("/api/v1/faces/confirm", json={"faces": [3], "individual": 1})
    assert watching.after(seconds=0) == []
    method, path, body = change
    assert named.request(method, f"/api/v1/{path}", json=body).status_code == 200
    assert watching.after(hours=1) == []


def test_a_watch_follows_a_merge_and_its_undo_and_a_new_name_repeats_no_alert(store, named):
    watching = Watching(store)
    deliver(store, report(3, ape([1, 0])))
    named.post("/api/v1/faces/confirm", json={"faces": [3], "individual": 1})
    assert titles(watching.after(seconds=5)) == ["Fifi"]
    named.post("/api/v1/individuals/1/rename", json={"name": "Fanni"})
    assert (watched(named), watching.after(hours=1)) == (["Fanni"], [])
    named.post("/api/v1/individuals/1/merge", json={"into": 2})
    assert (watched(named), watching.after(hours=1)) == (["Flo"], [])
    named.post("/api/v1/actions/undo")
    deliver(store, report(4, ape([0, 1])), report(5, ape([1, 0])))
    for face, individual in ((4, 2), (5, 1)):
        named.post("/api/v1/faces/confirm", json={"faces": [face], "individual": individual})
    assert (watched(named), titles(watching.after(hours=1))) == (["Fanni"], ["Fanni"])


def test_two_watched_individuals_are_one_watch_while_merged_and_two_again_after(named):
    named.post("/api/v1/watches", json={"individual": 2})
    named.post("/api/v1/individuals/1/merge", json={"into": 2})
    assert watched(named) == ["Flo"]
    named.post("/api/v1/actions/undo")
    assert watched(named) == ["Fifi", "Flo"]


def test_an_alerts_picture_is_hidden_once_its_sighting_is_relabelled(store):
    def shown():
        (address,) = re.findall(r'class="thumb" src="(.*?)"', viewer.get("/alerts").text)
        return address, viewer.get(html.unescape(address)).content

    watching, viewer, user = Watching(store), signed_in(parts(store), "viewer"), signed_in(parts(store))
    deliver(store, report(1, other()))
    user.post("/api/v1/watches", json={"label": "deer"})
    sharp = to_jpeg(paint(("deer", (0.3, 0.3, 0.2, 0.2)), size=(64, 64)), 90)
    deliver(store, sent := report(2, other()), PictureMessage(media=sent.media, revision=1, track=0, jpeg=sharp))
    watching.after(seconds=5)
    address, picture = shown()
    label(user, 2, "vehicle")
    assert shown()[0] != address  # or a browser would show the one that it kept
    assert shown()[1] not in (picture, sharp)


def test_a_restore_sends_no_alert_again(any_store, tmp_path):
    watching, phone = Watching(any_store, ["phone"]), Phone(any_store)
    deliver(any_store, person(1))
    watching.after(seconds=5)
    back_up(any_store, tmp_path, tmp_path / "backup")
    deliver(any_store, person(2, camera="ford"))
    watching.after(seconds=5)
    assert len(phone.later()) == 2
    restore(any_store, tmp_path, tmp_path / "backup")
    deliver(any_store, person(2, camera="ford"), report(3, other("vehicle", "vehicle")))
    watching.after(hours=1)
    assert titles(phone.later()) == ["Person", "Person", "Vehicle"]


def test_an_alert_is_not_repeated_while_the_database_cannot_be_written(store):
    def fail(*_):
        raise OperationalError("COMMIT", (), OSError("The disk is full."))

    phone = Phone(store)
    deliver(store, person(1))
    Watching(store, ["phone"]).after(seconds=5)
    event.listen(store.engine, "commit", fail)
    for _ in range(3):
        with pytest.raises(OperationalError):
            phone.later()
    event.remove(store.engine, "commit", fail)
    assert titles(phone.later()) == ["Person"]


@pytest.fixture
def mail():
    """A mail server's port, the addresses that it refuses, and how many mails each of the others got."""
    refused, got = {"full"}, Counter()

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 ready\r\n")
            for line in self.rfile:
                answer = b"250 ok"
                if line.lower().startswith(b"rcpt"):
                    to = line.decode().partition("<")[2].partition("@")[0]
                    answer = b"452 mailbox full" if to in refused else answer
                elif line.lower().startswith(b"data"):
                    self.wfile.write(b"354 go on\r\n")
                    list(iter(self.rfile.readline, b".\r\n"))
                    got[to] += 1
                self.wfile.write(answer + b"\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server.server_address[1], refused, got
        server.shutdown()


@pytest.mark.parametrize(
    "urls",
    [
        ["{0}ana@example.org,full@example.org,ben@example.org"],
        ["{0}ana@example.org,full@example.org,ben@example.org&retry=1&wait=0"],
        ["{0}ana@example.org, {0}full@example.org,{0}ben@example.org"],
        ["{0}ana@example.org", "{0}full@example.org,ben@example.org", "{0}ana@example.org"],
    ],
)
def test_each_recipient_gets_an_alert_once_while_another_fails_and_hq_restarts(store, mail, urls):
    def start_and_deliver(hours):
        del (addresses := destinations(urls, None))[MQTT]
        for name in addresses:
            AlertSender(store, addresses).deliver(name, now() + timedelta(hours=hours))
        return addresses

    port, refused, got = mail
    urls = [SecretStr(each.format(f"mailto://127.0.0.1:{port}?from=hq@example.org&to=")) for each in urls]
    deliver(store, person(1), person(2, camera="ford"))
    Watching(store, start_and_deliver(0)).after(seconds=5)
    for hours in (0, 0, 1, 1):
        start_and_deliver(hours)
    assert got == {"ana": 2, "ben": 2}
    refused.clear()
    start_and_deliver(2)
    assert (got, all(column(store, Delivery.delivered))) == ({"ana": 2, "ben": 2, "full": 2}, True)
    assert "example" not in str(column(store, Delivery.reached))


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
    alert_sender = AlertSender(store, addresses := destinations([url], link))
    deliver(store, person(1))
    Watching(store, addresses).after(seconds=5)
    for name in addresses:
        alert_sender.deliver(name)
    with link:
        eventually(lambda: link.ready)
        for name in [*addresses] * 2:
            alert_sender.deliver(name, now() + timedelta(minutes=1))
        assert [each["title"] for each in (*posted, *eventually(lambda: heard))] == ["Person at ridge (north)"] * 3
    assert [(each.attempts, each.delivered) for each in column(store, Delivery)] == [(2, True)] * 2
    assert MQTT in addresses
    assert "secret" not in str(list(addresses))


def test_a_url_that_apprise_does_not_know_stops_hq_without_being_shown():
    with pytest.raises(PanthootError, match="alert_urls") as refusal:
        destinations([SecretStr("nothing://hunter2")], None)
    assert "hunter2" not in str(refusal.value)


def test_paired_cameras_raise_one_alert_for_a_visit_and_a_stuck_clock_hides_no_later_one(watching):
    admin, person = signed_in(parts(watching.store)), other("person", "person")
    for camera in ("ridge", "facing", "third"):
        admin.post(
            "/api/v1/deployments", json={"station": "north", "camera": camera, "place": "Fig", "start": "2026-01-01"}
        )

    def passes(number, camera):
        deliver(watching.store, report(number, person, at="2026-03-01 12:00", camera=camera))

    passes(1, "ridge")
    passes(2, "facing")
    (alert,) = watching.after(seconds=5)
    assert ("facing" in alert, "ridge" in alert, alert.endswith("That is 1 visit.")) == (True, True, True)
    passes(3, "third")
    assert watching.after(hours=2) == []
    passes(4, "third")
    assert len(watching.after(seconds=5)) == 1


def test_a_watched_label_that_loses_its_visits_vote_raises_nothing_until_a_person_gives_it(watching):
    admin = signed_in(parts(watching.store))
    deliver(watching.store, report(0, animal([1, 0], sure("leopard"))))
    admin.post("/api/v1/watches", json={"label": "leopard"}).raise_for_status()
    deliver(watching.store, report(1, animal([1, 0], sure("leopard")._replace(score=0.6)), at="2026-03-01 12:00:00"))
    assert watching.after(seconds=1) == []
    deliver(watching.store, report(2, animal([1, 0], sure("lion")), at="2026-03-01 12:00:01"))
    assert watching.after(minutes=1) + watching.after(minutes=1) == []
    admin.post("/api/v1/species/correct", json={"sightings": [2], "label": "leopard"}).raise_for_status()
    assert len(watching.after(minutes=1)) == 1
