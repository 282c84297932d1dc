"""The real commands in real processes, forked from one that has imported everything, so that each starts at once.

They are impatient, and a station's painted models list what they see in another order at each start.
"""

import multiprocessing
import os
import random
import sys

from panthoot.main import main
from panthoot_agent import station, worker
from panthoot_agent.inbox import watcher
from panthoot_agent.link import heartbeat, uplink
from panthoot_cloud import hq
from panthoot_cloud.ingest import consumer
from panthoot_core.inference import selection
from panthoot_core.protocol import mqtt
from support import painted

__all__ = ["hq", "start", "station"]

_FORKING = multiprocessing.get_context("forkserver")
_FORKING.set_forkserver_preload([__name__])


def start(arguments, variables, log):
    """Gives the process, and an event that is set once it has reached its broker."""
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)  # by which the server finds this module
    linked = _FORKING.RawValue("b")
    process = _FORKING.Process(target=_run, args=(list(map(str, arguments)), variables, log, linked))
    process.start()
    return process, linked


def _run(arguments, variables, log, linked):
    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), stream)
    os.environ.update(variables)
    mqtt.RECONNECT_SECONDS = 0.05, 0.2
    uplink.FIRST_RETRY_SECONDS = heartbeat.FIRST_RETRY_SECONDS = 0.5
    uplink.LONGEST_RETRY_SECONDS = 2.0
    worker.FULL_SECONDS = watcher.EMPTY_SECONDS = consumer.POLL_SECONDS = 0.2
    subscribed = mqtt.Link._subscribed
    mqtt.Link._subscribed = lambda *given: (subscribed(*given), setattr(linked, "value", 1))
    if arguments[0] == "agent":
        selection.Selection = _fickle_selection
    sys.argv = ["panthoot", *arguments]
    main()


def _fickle_selection(settings):
    chosen = painted.painted_selection(settings)
    kinds = [("ape", "animal"), ("deer", "animal"), ("person", "person")]
    chosen.current().detector = painted.PaintDetector(dict(random.SystemRandom().sample(kinds, len(kinds))))
    return chosen
