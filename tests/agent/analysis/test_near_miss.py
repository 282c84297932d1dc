"""What a station keeps and sends of a file in which it finds nothing."""

from datetime import date
from pathlib import PurePath

import numpy as np
from PIL import Image
from support.painted import paint, painted_models
from support.samples import BOX, face_picture, media_id

from panthoot_agent.analysis import analyse
from panthoot_agent.analysis.near_miss import PREVIEW_BYTES, NearMiss
from panthoot_agent.intake.reports import messages_for
from panthoot_agent.ledger import Ledger
from panthoot_agent.ledger.outbox import Priority
from panthoot_agent.link.rate_limits import DailyBudget
from panthoot_core.media import Frame
from panthoot_core.vision.boxes import Detection
from panthoot_core.vision.pictures import framing_of, from_jpeg


def test_only_an_empty_file_gets_a_small_picture_and_that_leaves_last(tmp_path):
    paint().save(tmp_path / "empty.png")
    paint(("deer", BOX)).save(tmp_path / "deer.png")
    assert analyse(tmp_path / "deer.png", painted_models()).preview is None
    report, small = messages_for(analyse(tmp_path / "empty.png", painted_models()), media_id(1), PurePath("empty.png"))
    with Ledger(tmp_path / "station.db") as ledger:
        for message in (small, face := face_picture(2), report):
            ledger.outbox.add(message)
        assert [each.payload for each in ledger.outbox.all_waiting()] == [m.encode() for m in (report, face, small)]


def test_small_pictures_leave_half_of_a_days_budget_to_the_rest():
    budget = DailyBudget(1, day := date(2026, 1, 1), 495_000)
    assert [budget.spend(10_000, each, day) for each in (Priority.PREVIEW, Priority.PICTURE)] == [False, True]


def test_it_is_of_the_closest_frame_with_any_faint_person_blurred():
    stripes = Image.fromarray(np.tile((np.arange(480) // 8 % 2 * 255).astype(np.uint8), (320, 1))).convert("RGB")
    near_miss = NearMiss()
    for t, detections, peak in ((0, [], 0.05), (1, [Detection("person", BOX, 0.25)], 0.25), (2, [], 0.1)):
        near_miss.note(Frame.of(t, stripes), detections, peak)
    picture = from_jpeg(jpeg := near_miss.preview())
    assert (near_miss.score, near_miss.has_faint_person, framing_of(picture).t) == (0.25, True, 1)
    assert len(jpeg) <= PREVIEW_BYTES
    assert np.asarray(picture)[150, 200:280].std() < 20 < np.asarray(picture)[20].std()
