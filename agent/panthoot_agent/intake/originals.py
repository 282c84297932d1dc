"""A person's picture without the blur, when an admin asks for it."""

from collections.abc import Iterable
from pathlib import Path

from panthoot_agent.inbox.content import intact
from panthoot_core.media import UnreadableError, open_media
from panthoot_core.protocol.messages import OriginalPicture, OriginalRequest
from panthoot_core.vision.pictures import ORIGINAL_MARGIN, Framing, stamp, to_jpeg_within

SIDE = 800
MOST_BYTES = 40_000
FRAME_SECONDS = 0.1


def original_picture(request: OriginalRequest, paths: Iterable[Path]) -> OriginalPicture:
    answer = OriginalPicture(sighting=request.sighting, media=request.media)
    if (found := intact(paths, request.media)) is None:
        return answer.model_copy(update={"refusal": "the file is no longer at the station"})
    try:
        with open_media(found[0], FRAME_SECONDS) as media:
            for frame in media.frames:
                if frame.t >= request.seen.t - FRAME_SECONDS / 2:
                    break
            region = request.seen.box.scaled(ORIGINAL_MARGIN)
            picture = stamp(frame.cut(region, SIDE), Framing(frame.t, region))
    except (UnreadableError, ValueError) as error:
        return answer.model_copy(update={"refusal": str(error)})
    return answer.model_copy(update={"jpeg": to_jpeg_within(picture, MOST_BYTES)})
