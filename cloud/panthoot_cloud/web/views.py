"""Records as pages and the API show them."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BaseModel, PlainSerializer, computed_field
from sqlalchemy.orm import Session

from panthoot_cloud.decisions.changes import FINAL
from panthoot_cloud.individuals.ages import latest_age_class
from panthoot_cloud.individuals.profiles import all_individuals, confirmed_faces, varied_faces
from panthoot_cloud.languages import gettext
from panthoot_cloud.languages.messages import told
from panthoot_cloud.privacy.originals import request_for
from panthoot_cloud.sightings.reading import files_with_hidden_sightings, load_sightings
from panthoot_cloud.sightings.relabelling import BY_NAME, NO_APE
from panthoot_cloud.store import state_of
from panthoot_cloud.store.tables import Action, AgeClass, Face, Individual, Media, Sex, Sighting, now

PORTRAITS = 4
SUBJECTS = 4

LISTS = {
    "deployments": "/stations/deployments",
    "corrections": "/stations/corrections",
    "spots": "/stations/repeats",
    "histories": "/visits/history",
}
"""By table, where its rows are listed."""

FaceState = Literal["confirmed", "unidentifiable", "withdrawn", "known", "unsure", "new", "pending"]

Told = Annotated[str, PlainSerializer(told, str, "json")]
"""It is English unless the caller asks for another language."""


class IndividualView(BaseModel, from_attributes=True):
    id: int
    name: str
    species: str


class IndividualSummary(IndividualView):
    sex: Sex | None
    age_class: AgeClass | None
    community: str | None
    died: str | None
    confirmed_faces: int
    picture: str | None


class CandidateView(IndividualView):
    score: float


class FaceView(BaseModel):
    id: int
    sighting: int | None
    species: str
    state: FaceState
    """A person's verdict if there is one, else the machine's decision."""
    individual: IndividualView | None
    decided_by: str | None
    candidates: list[CandidateView]
    stale: bool
    """The machine's decision is from before the catalogue last changed. There are no candidates until the next."""
    rejected: list[IndividualView]
    """Those that a person said it is not."""
    group: int | None
    picture: str | None


class MediaView(BaseModel):
    id: str
    station: str
    camera_id: int
    camera: str | None
    path: str
    status: str
    error: str | None
    duration: float
    captured_at: datetime | None
    """By the camera's own clock."""
    taken_at: datetime | None
    """With any correction. None if it cannot be true."""
    clock: Literal["corrected", "guess", "impossible"] | None
    picture: str | None
    """A small one, of a file in which the detector found nothing."""


class SightingView(BaseModel):
    id: int
    media: MediaView
    kind: str
    score: float
    label: str
    label_score: float | None
    """None if the label is a person's, or refined."""
    first_label: str
    corrected_by: str | None
    stage: str | None
    stage_score: float | None
    """With the stage, what refined the first label."""
    start: float
    end: float
    held: bool
    hidden: bool
    """It may be a person, or hold one, and so is blurred."""
    picture: str | None
    individual: IndividualView | None
    named_by: str | None
    """These two are a person's word from its body or the context. A face has its own."""
    faces: list[FaceView]
    """The first is the animal's own."""


class Done(BaseModel):
    summary: Told


class ActionView(Done, from_attributes=True):
    id: int
    kind: str
    actor: str
    at: datetime
    undone: bool

    @computed_field  # type: ignore[prop-decorator]
    @property
    def can_be_undone(self) -> bool:
        return not self.undone and self.kind not in FINAL


class Subject(BaseModel):
    name: str
    page: str
    picture: str | None


class LogEntry(ActionView):
    subjects: list[Subject]
    """The first few faces, sightings and individuals that it changed, or the list that it changed."""


class Viewer:
    def __init__(self, session: Session) -> None:
        self._session = session

    @cached_property
    def known(self) -> dict[int, IndividualView]:
        """The individuals, in the order of their names."""
        return {each.id: IndividualView.model_validate(each) for each in all_individuals(self._session)}

    @cached_property
    def _catalogue_version(self) -> int:
        return state_of(self._session).catalogue_version

    def individuals(self) -> list[IndividualSummary]:
        individuals, faces = all_individuals(self._session), confirmed_faces(self._session)
        return [
            IndividualSummary(
                **{name: getattr(each, name) for name in ("id", "name", "species", "sex", "community", "died")},
                age_class=latest_age_class(each, now().date()),
                confirmed_faces=faces[each.id].number,
                picture=face_picture_url(cover) if (cover := faces[each.id].cover) else None,
            )
            for each in individuals
        ]

    def portraits(self, individual: int) -> list[str]:
        return [face_picture_url(face) for face in varied_faces(self._session, individual, PORTRAITS)]

    def candidates(self, scores: Iterable[Sequence[Any]]) -> list[CandidateView]:
        return [CandidateView(**dict(self.known[who]), score=score) for who, score in scores if who in self.known]

    def faces(self, faces: Iterable[Face]) -> list[FaceView]:
        return [self.face(face) for face in faces]

    def sightings(self, ids: Sequence[int]) -> list[SightingView]:
        """In this order."""
        sightings = load_sightings(self._session, ids)
        with_people = files_with_hidden_sightings(self._session, {each.media_id for each in sightings})
        return [self._sighting(each, each.media_id in with_people) for each in sightings]

    def log(self, actions: Iterable[Action]) -> list[LogEntry]:
        return [
            LogEntry(**dict(ActionView.model_validate(action)), subjects=self._subjects(action.before))
            for action in actions
        ]

    def _subjects(self, changed: dict[str, Any]) -> list[Subject]:
        faces, sightings, individuals = (
            sorted(map(int, changed.get(table.__tablename__, ())))[:SUBJECTS] for table in (Face, Sighting, Individual)
        )
        named = dict.fromkeys([*individuals, *map(int, changed.get("mentions", ())[:SUBJECTS])])
        return [
            *(
                Subject(name=gettext("Face %(id)s") % {"id": n}, page=f"/review?face={n}", picture=face_picture_url(n))
                for n in faces
            ),
            *(
                Subject(
                    name=gettext("Sighting %(id)s") % {"id": n}, page=f"/sightings/{n}", picture=sighting_picture_url(n)
                )
                for n in sightings
            ),
            *(
                Subject(name=self.known[n].name, page=f"/individuals/{n}", picture=None)
                for n in named
                if n in self.known
            ),
            *(
                Subject(name=gettext(table.title()), page=page, picture=None)
                for table, page in LISTS.items()
                if changed.get(table)
            ),
        ]

    def face(self, face: Face) -> FaceView:
        match = face.match
        current = match if match and match.catalogue_version >= self._catalogue_version else None
        who = face.individual_id or (match and match.individual_id)
        return FaceView(
            id=face.id,
            sighting=face.sighting_id,
            species=face.species,
            state=face.verdict or (match.decision if match else "pending"),
            individual=self.known.get(who) if who else None,
            decided_by=face.decided_by if face.verdict else None,
            candidates=self.candidates(current.candidates if current else ()),
            stale=match is not current,
            rejected=[self.known[other] for other in face.rejected or () if other in self.known],
            group=match.group if match else None,
            picture=face_picture_url(face.id) if face.has_picture else None,
        )

    def _sighting(self, sighting: Sighting, is_beside_people: bool) -> SightingView:
        named = sighting.own_face if sighting.stage == BY_NAME else None
        return SightingView(
            **{name: getattr(sighting, name) for name in ("id", "kind", "score", "label", "first_label", "held")},
            hidden=sighting.is_private,
            individual=self.known.get(sighting.individual_id) if sighting.individual_id else None,
            named_by=sighting.named_by,
            media=media_view(sighting.media),
            label_score=None if sighting.corrected_by or sighting.stage else sighting.label_score,
            corrected_by=named.decided_by if named else sighting.corrected_by,
            stage=None if named else sighting.stage,
            stage_score=sighting.stage_score,
            start=sighting.boxes[0].t,
            end=sighting.boxes[-1].t,
            picture=self._versioned_picture(sighting, is_beside_people) if sighting.has_picture else None,
            faces=[self.face(face) for face in sighting.faces if face.species != NO_APE],
        )

    def _versioned_picture(self, sighting: Sighting, is_beside_people: bool) -> str:
        """The address changes with the picture, so that a browser may keep it."""
        is_blurred_here = is_beside_people or (sighting.is_private and sighting.kind != "person")
        original = request_for(self._session, sighting.id) if sighting.private is False else None
        marks = "b" * is_blurred_here + "o" * bool(original and original.answered)
        return f"{sighting_picture_url(sighting.id)}?{sighting.media.id[:4]}{sighting.media.revision}{marks}"


def media_view(media: Media) -> MediaView:
    doubt = "impossible" if media.taken_at is None else "guess" if media.time_is_guess else None
    return MediaView(
        **{
            name: getattr(media, name)
            for name in ("id", "station", "camera_id", "path", "status", "error", "duration", "captured_at", "taken_at")
        },
        camera=media.assigned.name or None,
        picture=f"/api/v1/media/{media.id}/picture" if media.empty_file and media.empty_file.has_picture else None,
        clock="corrected" if media.shift is not None else doubt if media.captured_at else None,
    )


def sighting_picture_url(sighting: int) -> str:
    return f"/api/v1/sightings/{sighting}/picture"


def face_picture_url(face: int) -> str:
    return f"/api/v1/faces/{face}/picture"
