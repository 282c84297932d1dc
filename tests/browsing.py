"""HQ's web app, and people to use it."""

from fastapi.testclient import TestClient
from painted import painted_models

from panthoot_cloud.individuals.identifier import Identifier
from panthoot_cloud.store.tables import User
from panthoot_cloud.web import create_app
from panthoot_cloud.web.context import Hq
from panthoot_core.settings import Settings

PASSWORD = "correct horse"


def parts(store, **settings):
    models = painted_models()
    return Hq(store, Settings(**settings), lambda: models)


def visitor(hq):
    return TestClient(create_app(hq), follow_redirects=False, headers={"Origin": "http://testserver"})


def signed_in(hq, role="admin"):
    """As a user who is named after the role."""
    with hq.store.writing() as session:
        session.merge(User(name=role, role=role))
    (client := visitor(hq)).cookies.set("panthoot_hq", hq.accounts.new_session(role))
    return client


def match_faces(hq):
    Identifier(hq.store, hq.models().face_embedder, hq.galleries).catch_up()
