"""A person's word on a file in which the detector found nothing, or not everything."""

from collections.abc import Collection

from sqlalchemy import select

from panthoot_cloud.decisions.changes import Change, changing
from panthoot_cloud.decisions.labelling import ask_for_faces, give_label
from panthoot_cloud.errors import NotFoundError, RefusedError
from panthoot_cloud.names import counted
from panthoot_cloud.store import Store
from panthoot_cloud.store.batches import in_batches
from panthoot_cloud.store.tables import Action, EmptyFile, Media, Sighting
from panthoot_cloud.store.tables.sightings import BY_HAND, may_hold_people
from panthoot_core.protocol.findings import Observation
from panthoot_core.species.crops import BODY_PIXELS, body_region
from panthoot_core.species.taxonomy import BLANK, Taxon
from panthoot_core.vision.boxes import WHOLE_FRAME, Box
from panthoot_core.vision.pictures import Framing, cut, framing_of, from_jpeg, stamp, to_jpeg

QUALITY = 80


def confirm_empty(store: Store, actor: str, media: Collection[str]) -> Action:
    with changing(store, actor) as change:
        if missing := set(media) - mark_checked(change, media):
            raise NotFoundError(f"There is no empty file {min(missing)}.")
        return change.commit("check", f"checked {counted(len(set(media)), 'empty file')}")


def add_missed(store: Store, actor: str, media: str, taxon: Taxon, box: Box | None, t: float | None) -> Action:
    with changing(store, actor) as change:
        if (found := change.session.get(Media, media)) is None or found.status == "unreadable":
            raise NotFoundError("There is no such file, or it is unreadable.")
        if taxon == BLANK:
            raise RefusedError("Give the animal that was missed. If there is none, mark the file as empty.")
        if t is not None and t > found.duration:
            raise RefusedError(f"The time must lie within the file's {found.duration:g} seconds.")
        ask_for_faces(change, [add_sighting(change, found, taxon, box, t)])
        return change.commit("add", f"added a missed {taxon.name} to {found.path}")


def mark_checked(change: Change, media: Collection[str]) -> set[str]:
    """Gives those of them that are empty files."""
    rows = select(EmptyFile)
    found = [
        row for ids in in_batches(media) for row in change.session.scalars(rows.where(EmptyFile.media_id.in_(ids)))
    ]
    for row in found:
        change.set(row, checked=True, checked_by=change.actor)
    return {row.media_id for row in found}


def add_sighting(
    change: Change, media: Media, taxon: Taxon, box: Box | None = None, t: float | None = None
) -> Sighting:
    """It starts blank and is then labelled, so that undoing leaves nothing to keep it.

    Without a time, it is in the frame of the file's small picture.
    """
    preview = from_jpeg(media.empty_file.jpeg) if media.empty_file and media.empty_file.jpeg else None
    shown_at = framing.t if preview and (framing := framing_of(preview)) else 0.0
    seen = Observation(shown_at if t is None else t, box or WHOLE_FRAME, 1.0)
    sighting = Sighting(
        media=media,
        camera_id=media.camera_id,
        taken_at=media.taken_at,
        track=min([0, *(each.track for each in media.sightings)]) - 1,
        kind=("person" if taxon.is_human else "vehicle") if may_hold_people(taxon) else "animal",
        score=seen.score,
        boxes=[seen],
        label=BLANK.name,
        lineage=[],
        first_label=BLANK.name,
        first_lineage=[],
        label_score=0.0,
        top_five=[],
        labelled_by=BY_HAND,
        faces=[],
    )
    if preview and (box is None or seen.t == shown_at):
        region = body_region(box, preview.size) if box else WHOLE_FRAME
        sighting.jpeg = to_jpeg(stamp(cut(preview, region, BODY_PIXELS), Framing(seen.t, region)), QUALITY)
    change.session.add(sighting)
    change.session.flush()
    sighting.track = -sighting.id
    give_label(change, [sighting], taxon)
    if media.empty_file:
        change.set(media.empty_file, checked=True, checked_by=change.actor)
    return sighting
