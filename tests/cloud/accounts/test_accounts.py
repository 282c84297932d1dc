"""Users, their passwords and tokens, and what a start or a restore must not bring back."""

import pytest
from playwright.sync_api import expect
from support.browsing import PASSWORD, parts, served, signed_in, visitor
from support.samples import column
from support.tiny import tiny_bundle
from typer.testing import CliRunner

from panthoot.main import app
from panthoot_cloud.accounts.users import MAX_FAILURES, Accounts
from panthoot_cloud.backup import back_up, restore
from panthoot_cloud.hq import open_hq
from panthoot_cloud.ingest.reception import Envelope, receive
from panthoot_cloud.stations.rollouts import Rollouts
from panthoot_cloud.store import Store
from panthoot_cloud.store.tables import Action, User
from panthoot_core.protocol.messages import StationStatus
from panthoot_core.protocol.mqtt import Broker
from panthoot_core.settings import Settings


@pytest.fixture
def hq(store):
    return parts(store)


@pytest.fixture
def new_machine(tmp_path):
    with Store.open(Settings(data=tmp_path / "new")) as store:
        Accounts(store).first_link()
        yield store


def users(store):
    return {user.name: user.role for user in column(store, User)}


def log(store):
    return [f"{each.actor} {each.summary}" for each in sorted(column(store, Action), key=lambda each: each.id)]


def command(tmp_path, *arguments):
    return CliRunner().invoke(app, ["hq", *arguments, "--data", str(tmp_path / "hq")])


def sign_in(browser, name, password=PASSWORD):
    return browser.post("/sign-in", data={"name": name, "password": password}).status_code


def test_a_start_neither_brings_back_nor_promotes_the_first_admin(store, tmp_path):
    def start():
        with open_hq(settings, Broker("127.0.0.1", 1)) as hq:
            return hq.sign_in_link.partition("?token=")[2]

    settings = Settings(data=tmp_path / "hq", port=0, bundle=tiny_bundle(tmp_path / "bundle").folder)
    accounts = Accounts(store)
    assert accounts.holder_of(start(), "link") == ("admin", "admin")
    accounts.save_user("ana", PASSWORD, "admin")
    accounts.save_user("admin", None, "viewer")
    assert accounts.holder_of(start(), "link") == ("admin", "viewer")
    accounts.remove_user("admin", by="ana")
    assert start() == ""
    assert "the admins are: ana" in str(command(tmp_path, "sign-in-link").exception)
    link = command(tmp_path, "sign-in-link", "Ana").stdout.strip().partition("?token=")[2]
    assert (accounts.holder_of(link, "link"), users(store)) == (("ana", "admin"), {"ana": "admin"})


@pytest.mark.parametrize("removed", ["admin", "ana"])
def test_a_restore_brings_back_no_user_or_token_and_keeps_their_log(any_store, tmp_path, removed):
    accounts, (stays,) = Accounts(any_store), {"admin", "ana"} - {removed}
    accounts.first_link()
    accounts.save_user("ana", PASSWORD, "admin")
    token = accounts.new_api_token(stays, "R")
    back_up(any_store, tmp_path, tmp_path / "backup")
    accounts.remove_user(removed, by=stays)
    accounts.revoke_api_token(stays, "R")
    logged = log(any_store)
    for _ in range(2):
        restore(any_store, tmp_path, tmp_path / "backup")
        accounts.first_link()
        assert (users(any_store), accounts.holder_of(token, "api"), log(any_store)) == ({stays: "admin"}, None, logged)


def test_a_new_machine_takes_the_users_of_the_latest_backup_that_it_has_seen(store, new_machine, tmp_path):
    (accounts := Accounts(store)).first_link()
    accounts.save_user("ana", PASSWORD, "admin")
    back_up(store, tmp_path, tmp_path / "earlier")
    accounts.remove_user("admin", by="ana")
    back_up(store, tmp_path, tmp_path / "later")
    for backup, expected in (("earlier", {"admin", "ana"}), ("later", {"ana"}), ("earlier", {"ana"})):
        restore(new_machine, tmp_path, tmp_path / backup)
        Accounts(new_machine).first_link()
        assert set(users(new_machine)) == expected


@pytest.mark.parametrize("withdrawn_from", [[], ["north"]])
def test_a_restore_changes_no_stations_bundle(any_store, new_machine, tmp_path, withdrawn_from):
    def assigned(store):
        return Rollouts(store, settings).assignments()

    rollouts = Rollouts(any_store, settings := Settings(data=tmp_path / "hq"))
    status = StationStatus(bundle="b", backend="c")
    receive(any_store, [Envelope(name, status.channel, status.encode()) for name in ("north", "south")])
    rollouts.publish(tiny_bundle(tmp_path / "bad", "bad"), [], "ana")
    back_up(any_store, settings.data, tmp_path / "earlier")
    rollouts.withdraw(withdrawn_from)
    rollouts.publish(good := tiny_bundle(tmp_path / "good", "good"), ["south"], "ana")
    back_up(any_store, settings.data, tmp_path / "later")
    before = assigned(any_store)
    assert (before["north"].bundle, before["south"].bundle) == (None, good.id)

    restore(any_store, settings.data, tmp_path / "earlier")
    for backup in ("earlier", "later"):
        restore(new_machine, tmp_path / "new", tmp_path / backup)
    assert assigned(any_store) == assigned(new_machine) == before
    assert rollouts.publish(good, [], "ana").id > before["south"].rollout


@pytest.mark.parametrize("by", ["admin", "herself", "command"])
def test_a_new_password_ends_every_session_link_and_token_of_its_user(hq, tmp_path, by):
    admin, accounts = signed_in(hq), hq.accounts
    accounts.save_user("ana", PASSWORD)
    held = {
        "api": accounts.new_api_token("ana", "R"),
        "link": accounts.new_link("ana"),
        "session": accounts.new_session("ana"),
    }
    anothers = accounts.new_api_token("admin", "R")
    if by == "admin":
        said = admin.post("/api/v1/users", json={"name": "Ana", "password": "another horse"}).text
    elif by == "herself":
        sign_in(browser := visitor(hq), "ana")
        said = browser.post("/api/v1/me/password", json={"present": PASSWORD, "password": "another horse"}).text
        assert browser.get("/api/v1/me").json()["tokens"] == []
    else:
        said = command(tmp_path, "add-user", "ana", "--password", "another horse").stdout
    assert "revoked 1 API token" in said
    assert not any(accounts.holder_of(token, purpose) for purpose, token in held.items())
    assert accounts.holder_of(anothers, "api")


def test_every_change_of_an_account_is_logged_without_its_secret_and_cannot_be_undone(hq):
    admin = signed_in(hq)
    for change in ({"password": PASSWORD}, {"role": "viewer"}, {"role": "viewer"}, {"password": PASSWORD}):
        admin.post("/api/v1/users", json={"name": "ana", **change})
    admin.post("/api/v1/me/tokens", json={"label": "R"})
    admin.delete("/api/v1/me/tokens?label=R")
    admin.delete("/api/v1/users?name=ana")
    assert log(hq.store) == [
        "admin added the user ana, with the role of reviewer",
        "admin changed the role of ana from reviewer to viewer",
        "admin set a new password for ana",
        "admin made the API token “R” of admin",
        "admin revoked the API token “R” of admin",
        "admin removed the user ana",
    ]
    assert "removed the user ana" in admin.get("/log").text
    assert admin.post("/api/v1/actions/undo").status_code == 404


def test_the_page_refuses_a_taken_name_and_changes_that_user_only_in_their_own_row(hq, page):
    hq.accounts.save_user("ana", PASSWORD, "reviewer")
    with served(hq) as address:
        page.goto(f"{address}/sign-in?token={hq.accounts.first_link()}")
        page.goto(f"{address}/account")
        form = page.locator("form", has_text="Add the user")
        form.get_by_label("Name").fill(" ANA")
        form.get_by_label("Role").select_option("admin")
        form.get_by_label("Password").fill("another horse")
        form.get_by_role("button").click()
        expect(form).to_contain_text("There is already a user ana")
        assert users(hq.store)["ana"] == "reviewer"

        (row := page.locator("details", has_text="ana")).locator("summary").click()
        row.get_by_label("Role").select_option("viewer")
        row.get_by_role("button", name="Save").click()
        expect(row.locator("summary")).to_have_text("ana viewer")
    assert sign_in(visitor(hq), "ana") == 303


def test_a_change_to_a_user_who_was_changed_or_removed_meanwhile_is_refused(hq):
    def stale_reset():
        change = {"name": "ana", "role": "admin", "password": PASSWORD}
        return admin.post("/api/v1/users", json=change, headers={"Panthoot-Seen": "1"}).json()["detail"]

    admin = signed_in(hq)
    hq.accounts.save_user("ana", PASSWORD, "admin")
    hq.accounts.save_user("ana", None, "viewer", by="ben")
    assert "ben changed the role of ana from admin to viewer" in stale_reset()
    hq.accounts.remove_user("ana", by="ben")
    assert "ben removed the user ana" in stale_reset()
    assert list(users(hq.store)) == ["admin"]


def test_wrong_passwords_lock_out_no_other_name_and_no_browser_that_has_signed_in_before(hq):
    for name in ("ana", "ben"):
        hq.accounts.save_user(name, PASSWORD)
    own, bens, stranger = visitor(hq), visitor(hq), visitor(hq)
    assert sign_in(own, "ana") == sign_in(bens, "ben") == 303
    own.post("/sign-out")
    assert {sign_in(stranger, "ana", "wrong") for _ in range(MAX_FAILURES)} == {403}
    assert (sign_in(stranger, "ana"), sign_in(bens, "ana")) == (429, 429)
    assert (sign_in(stranger, "ben"), sign_in(own, "ana")) == (303, 303)
    hq.accounts.save_user("ana", "another horse")
    assert sign_in(visitor(hq), "ana", "another horse") == 303
