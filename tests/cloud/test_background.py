import threading
from functools import partial

from support.browsing import parts, visitor
from support.servers import eventually, running

from panthoot_cloud import background


def test_work_that_fails_is_tried_again_and_shows_in_the_health_check_meanwhile(store, monkeypatch):
    monkeypatch.setattr(background, "TROUBLE_SECONDS", 0.01)
    mended, web = threading.Event(), visitor(parts(store))
    with running(partial(background.keep_doing, lambda: 1 / mended.is_set(), 0.01)):
        eventually(lambda: web.get("/health").status_code == 503)
        mended.set()
        eventually(lambda: web.get("/health").status_code == 200)
