"""HQ's web app, and people to use it."""

import re
import socket
import threading
from contextlib import contextmanager

import uvicorn
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient

from panthoot_cloud.individuals.identifier import Identifier
from panthoot_cloud.store.tables import User
from panthoot_cloud.web import create_app
from panthoot_cloud.web.context import Hq
from panthoot_core.settings import Settings
from support.painted import painted_models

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


def routes(client, id_="1"):
    """Each method and path, with this id in it."""
    found = [(method, each.path) for each in iter_route_contexts(client.app.routes) for method in each.methods or ()]
    assert len(found) > 75
    return [(method, re.sub(r"\{.*?\}", id_, path)) for method, path in [*found, ("GET", "/static/app.js")]]


@contextmanager
def served(hq):
    """Gives the address of its pages. Nothing runs behind them, so a test says when faces are matched."""
    server = uvicorn.Server(uvicorn.Config(create_app(hq), log_config=None, ws="none", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            hq.stop.set()
            server.should_exit = True
            thread.join()


def match_faces(hq):
    Identifier(hq.store, hq.models().face_embedder, hq.galleries).catch_up()
