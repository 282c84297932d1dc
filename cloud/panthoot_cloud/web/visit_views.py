"""Visits as pages show them: the frames of one, and the cards of the live list."""

from pydantic import BaseModel
from sqlalchemy.orm import Session

from panthoot_cloud.accounts.users import Person
from panthoot_cloud.languages.values import species
from panthoot_cloud.privacy.masking import shows_people
from panthoot_cloud.sightings.reading import get_media
from panthoot_cloud.survey.search import find_sightings
from panthoot_cloud.visits.reader import Visit, VisitReader
from panthoot_cloud.web.api.sightings import Filter
from panthoot_cloud.web.player import FRAME_SECONDS, why_not_playable
from panthoot_cloud.web.views import FaceView, MediaView, SightingView, Viewer, media_view
from panthoot_core.settings import Settings

FRAMES = 60
"""Files of one visit on one page."""

SIGHTINGS_PER_CARD = 6
"""A page of the live list is cut short if its visits have more than this, on average."""


class Track(BaseModel):
    label: str
    boxes: list[tuple[float, ...]]
    """Rows of t, x, y, width and height."""


class Frame(BaseModel):
    media: MediaView
    file: str | None
    """The whole clip or photo, if HQ can reach it. Never one that may show a person: an admin asks for that."""
    frame_seconds: float
    sightings: list[SightingView]
    tracks: list[Track]


class Card(BaseModel):
    id: int
    """That of its visit's first sighting."""
    visit: str | None
    """None for a repeated detection, which is in no visit."""
    files: int
    observations: list[tuple[int, str]]
    sighting: SightingView
    """The clearest."""
    faces: list[FaceView]


def frames_of(session: Session, visit: Visit, offset: int, person: Person, settings: Settings) -> list[Frame]:
    files = [get_media(session, file.id) for file in visit.files[offset : offset + FRAMES]]
    wanted = {media.id for media in files}
    views = Viewer(session).sightings([vote.id for vote in visit.votes if vote.file in wanted])
    frames = []
    for media in files:
        may_open = not (why_not_playable(media, settings, person) or shows_people(media))
        frames.append(
            Frame(
                media=media_view(media),
                file=f"/api/v1/media/{media.id}/file" if may_open else None,
                frame_seconds=max(FRAME_SECONDS, 1 / (media.frame_rate or 30)),
                sightings=[view for view in views if view.media.id == media.id],
                tracks=[
                    Track(label=species(visit.taxa[each.id].name), boxes=[(t, *box) for t, box, _ in each.boxes])
                    for each in media.sightings
                    if each.id in visit.taxa and not each.is_boxless
                ],
            )
        )
    return frames


def page_of_cards(session: Session, wanted: Filter) -> tuple[list[Card], int | None]:
    """The visits of the sightings that fit, in the order of those. With the `before` of the next page, if any."""
    most = wanted.limit * (1 if wanted.spot else SIGHTINGS_PER_CARD)
    ids, viewer = find_sightings(session, **dict(wanted.model_copy(update={"limit": most + 1}))), Viewer(session)
    if wanted.spot:
        views = viewer.sightings(ids[:most])
        cards = [
            Card(id=each.id, visit=None, files=1, observations=[], sighting=each, faces=each.faces) for each in views
        ]
        return cards, ids[most - 1] if ids[most:] else None

    visits, taken = VisitReader(session).of_sightings(ids[:most], wanted.limit)
    shown = {visit.id: _shown(visit, set(ids)) for visit in visits}
    by_id = {view.id: view for view in viewer.sightings([each for own in shown.values() for each in own])}
    cards = [
        Card(
            id=min(vote.id for vote in visit.votes),
            visit=visit.id,
            files=len(visit.files),
            observations=[(each.count, each.taxon.name) for each in visit.observations],
            sighting=next((view for view in own if view.picture), own[0]),
            faces=list(
                {
                    face.individual.id if face.individual else -face.id: face for view in own for face in view.faces
                }.values()
            ),
        )
        for visit in visits
        if (own := [by_id[each] for each in shown[visit.id] if each in by_id])
    ]
    return cards, ids[taken - 1] if ids[taken:] else None


def _shown(visit: Visit, fitting: set[int]) -> list[int]:
    """A few of its sightings: those that fit the filter, the clearest first."""
    ids = dict.fromkeys([*visit.taxa, *(vote.id for vote in visit.votes)])
    return [each for each in ids if each in fitting][:3]
