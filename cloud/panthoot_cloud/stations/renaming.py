"""Giving a station or a camera another name, with all that HQ has of it. Where the name is in use, the two join."""

from collections.abc import Iterator

from sqlalchemy import Table, func, select, update
from sqlalchemy.orm import Session

from panthoot_cloud import names
from panthoot_cloud.errors import RefusedError
from panthoot_cloud.stations.early_messages import take_up_waiting
from panthoot_cloud.store import Store, state_of, tables
from panthoot_cloud.store.tables import Camera, Face, Rollout, Sighting, Station


def merge_stations(store: Store, name: str, into: str) -> None:
    """For a computer that replaced another, but came to HQ as a new station. The one last heard carries on."""
    with store.writing() as session:
        one, other = session.get(Station, name), session.get(Station, into)
        if one is None or other is None or one is other:
            raise RefusedError("Name two stations that `panthoot hq stations` lists.")
        earlier, later = sorted([one, other], key=lambda each: each.heard_at)
        carried = {column: getattr(later, column) for column in ("key", "address", "renames", "heard_at", "status")}
        carried |= {"former_key": earlier.key, "refused": one.refused + other.refused}
        session.delete(one)
        session.flush()
        for column, value in carried.items():
            setattr(other, column, value)
        _move_all(session, name, into)
        take_up_waiting(session, into)


def rename_station(session: Session, station: Station, name: str) -> None:
    _move_all(session, station.name, name)
    station.name = name
    session.flush()


def rename_camera(session: Session, camera: Camera, station: str, name: str) -> None:
    there = session.scalars(select(Camera).filter_by(station=station).where(Camera.id != camera.id))
    same = next((each for each in there if names.key(each.name) == names.key(name)), None)
    before, after = f" {camera.station}/{camera.name}", f" {station}/{same.name if same else name}"
    faces = update(Face).where(Face.sighting_id.in_(select(Sighting.id).filter_by(camera_id=camera.id)))
    session.connection().execute(faces.values(encounter=func.replace(Face.encounter, before, after)))
    state_of(session).catalogue_version += 1
    if same:
        for table in _tables_with("camera_id"):
            session.execute(update(table).where(table.c.camera_id == camera.id).values(camera_id=same.id))
        same.heard_at = max(filter(None, [same.heard_at, camera.heard_at]), default=None)
        session.delete(camera)
    else:
        camera.station, camera.name = station, name
    session.flush()


def _move_all(session: Session, old: str, new: str) -> None:
    for camera in session.scalars(select(Camera).filter_by(station=old)).all():
        rename_camera(session, camera, new, camera.name)
    for table in _tables_with("station"):
        session.execute(update(table).where(table.c.station == old).values(station=new))
    for rollout in session.scalars(select(Rollout)):
        rollout.stations = rollout.stations and sorted({new if each == old else each for each in rollout.stations})
        rollout.withdrawn_from = [new if each == old else each for each in rollout.withdrawn_from]


def _tables_with(column: str) -> Iterator[Table]:
    return (table for table in tables.Table.metadata.sorted_tables if column in table.c)
