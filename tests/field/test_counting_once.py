"""A recording is at HQ once, under its camera, whatever is done to its file."""

import os
import shutil
from datetime import datetime

import av
import pytest
from PIL import Image
from support.painted import paint, write_clip
from support.samples import column, taxon
from support.servers import eventually
from support.threaded_link import files, taken_at

from panthoot_agent.intake import archive
from panthoot_cloud.decisions.catalogue import Catalogue
from panthoot_cloud.ingest.stick import import_stick
from panthoot_cloud.store.tables import Camera, Correction, Deployment, Media, Sighting

DAWN, NOON = "2026:03:01 06:00:00", "2026:03:01 12:00:00"


def film(path, **tags):
    pictures = [paint(("deer", (0.03 * step, 0.2, 0.3, 0.4))) for step in range(12)]
    codec = {"codec": "mjpeg", "pixel_format": "yuvj420p"} if path.suffix == ".avi" else {}
    return write_clip(path, pictures, **codec, **tags)


def retag(path, at):
    """As exiftool does it: a new file with the same pictures takes the old one's place."""
    edited = path.with_name(f".edited{path.suffix}")
    if path.suffix == ".jpg":
        content, tags = path.read_bytes(), taken_at(at) + b"edited"
        edited.write_bytes(
            b"\xff\xd8\xff\xe1" + (len(tags) + 2).to_bytes(2) + tags + content[content.index(b"\xff\xdb") :]
        )
    elif path.suffix == ".png":
        with Image.open(path) as picture:
            picture.save(edited, exif=taken_at(at), compress_level=1)
    else:
        with av.open(path) as source, av.open(edited, "w") as target:
            target.metadata["creation_time"] = at.replace(":", "-", 2).replace(" ", "T") + "Z"
            stream = target.add_stream_from_template(source.streams.video[0])
            for packet in filter(lambda each: each.size, source.demux()):
                packet.stream = stream
                target.mux(packet)
    edited.replace(path)


def cameras(store):
    names = dict(zip(column(store, Camera.id), column(store, Camera.name), strict=True))
    assert {*column(store, Sighting.camera_id)} <= {*column(store, Media.camera_id)}
    return {path: names[camera] for path, camera in files(store, Media.camera_id)}


def deploy(store, camera):
    with store.writing() as session:
        session.add(Deployment(camera_id=camera, place="Fig", start=datetime(2026, 1, 1), downtimes=[], retired=False))


@pytest.mark.parametrize("linked", [True, False])
def test_a_file_that_is_preallocated_and_filled_in_steps_counts_once(outpost, hq, linked):
    paths = [film(outpost.inbox / "a.avi"), film(outpost.inbox / "b.mp4"), outpost.land("c.jpg")]
    wholes = {path: path.read_bytes() for path in paths}

    def fill(*parts):
        for path, whole in wholes.items():
            content = bytearray(len(whole))
            for start, end in ((int(start * len(whole)), int(end * len(whole))) for start, end in parts):
                content[start:end] = whole[start:end]
            path.write_bytes(content)

    fill()
    outpost.work()
    for parts in ([(0, 0.55)], [(0, 0.6), (0.95, 1)]):
        fill(*parts)
        outpost.work(linked=linked)
    fill((0, 1))
    outpost.work()
    assert files(hq, Media.status) == [("a.avi", "ok"), ("b.mp4", "ok"), ("c.jpg", "ok")]
    assert [bool(each) for each in column(hq, Sighting.jpeg)] == [True] * 3


def test_a_file_whose_tags_are_edited_keeps_its_sighting_and_takes_its_new_time(outpost, hq, tmp_path):
    paths = [outpost.land("ridge/a.jpg", 1, DAWN), outpost.land("ridge/b.png", 2, DAWN)]
    paths.append(film(outpost.inbox / "ridge" / "c.mp4", creation_time="2026-03-01T06:00:00Z"))
    shutil.copytree(outpost.inbox / "ridge", tmp_path / "card")
    outpost.work(linked=False)
    outpost.export(tmp_path / "old stick")
    outpost.work()
    Catalogue(hq, "ada").correct({1, 2, 3}, taxon("lion"))
    for path in paths:
        retag(path, NOON)
    outpost.work()
    shutil.copytree(tmp_path / "card", outpost.inbox / "ridge" / "again")
    outpost.work()
    import_stick(hq, tmp_path / "old stick")
    assert files(hq, Media.taken_at) == [(f"ridge/{path.name}", datetime(2026, 3, 1, 12)) for path in paths]
    assert column(hq, Sighting.label) == ["lion"] * 3


def test_a_file_with_no_time_in_it_does_not_take_that_of_an_edit(outpost, hq):
    os.utime(path := outpost.land("ridge/a.png"), (1_750_000_000,) * 2)
    outpost.work()
    (before,) = files(hq, Media.id, Media.captured_at)
    retag(path, None)
    outpost.work()
    (after,) = files(hq, Media.id, Media.captured_at)
    assert (after[1] != before[1], after[2]) == (True, before[2])


def test_a_tagged_copy_counts_once_but_the_same_view_at_another_time_is_another_file(outpost, hq):
    original = outpost.land("ridge/a.jpg", at=DAWN)
    outpost.work()
    retag(shutil.copy(original, outpost.inbox / "ridge" / "Fig__2026-03-01.jpg"), DAWN)
    outpost.land("ridge/b.jpg", at=NOON)
    outpost.work()
    assert files(hq) == [("ridge/a.jpg",), ("ridge/b.jpg",)]


def test_each_bad_file_of_a_failing_card_counts_once(outpost, hq, database):
    (card := outpost.inbox / "ridge").mkdir()
    for number in range(30):
        (card / f"{number}.jpg").write_bytes(b"\xff" * 900 * (number % 2))
    outpost.work()
    assert {error.partition(" in ")[0] for error in column(hq, Media.error)} == {"the file is empty", "not a picture"}
    (card / "0.jpg").touch()
    outpost.land("ridge/2.jpg")
    outpost.work()
    card.rename(outpost.inbox / "ford")
    outpost.work()
    expected = sorted((f"ford/{number}.jpg", "ok" if number == 2 else "unreadable") for number in range(30))
    assert files(hq, Media.status) == expected
    (outpost.data / "station.db").unlink()
    outpost.work()
    assert files(hq, Media.status) == expected


def test_a_renamed_folder_takes_its_deployment_its_corrections_and_its_archived_files(
    outpost, hq, database, monkeypatch
):
    monkeypatch.setattr(archive, "REST_SECONDS", 0)
    monkeypatch.setattr(archive, "PAUSE_SECONDS", 0)
    with hq.writing() as session:
        session.add(Correction(station="north", camera="rigde", shift=3600, retired=False))
    archived = outpost.land("rigde/0.jpg", 0, DAWN)
    (installed_bundles := outpost.inbox.with_name("archive")).mkdir()
    with outpost.running(archive=installed_bundles):
        eventually(lambda: not archived.exists())
    deploy(hq, 1)
    outpost.land("rigde/1.jpg", 1, DAWN)
    with outpost.running():
        outpost.catch_up()
        for old, new in (("rigde", "Ridge"), ("Ridge", "rigde"), ("rigde", "Forêt")):
            (outpost.inbox / old).rename(outpost.inbox / new)
            outpost.catch_up()
            assert cameras(hq) == {f"{new}/0.jpg": new, f"{new}/1.jpg": new}
    assert column(hq, Media.taken_at) == [datetime(2026, 3, 1, 7)] * 2
    assert column(hq, Camera.id) == column(hq, Deployment.camera_id) == [1]


def test_two_folders_that_swap_names_swap_their_files_and_not_their_places(outpost, hq):
    for number, camera in enumerate(["ford", "ridge"]):
        outpost.land(f"{camera}/a.jpg", number, DAWN)
    outpost.work()
    for camera in (1, 2):
        deploy(hq, camera)
    with hq.writing() as session:
        session.add(Correction(station="north", camera="ford", shift=60, retired=False))
    (ford, ridge) = (media for _, media in files(hq, Media.id))
    for old, new in (("ford", "spare"), ("ridge", "ford"), ("spare", "ridge")):
        (outpost.inbox / old).rename(outpost.inbox / new)
    outpost.work()
    assert files(hq, Media.id) == [("ford/a.jpg", ridge), ("ridge/a.jpg", ford)]
    assert cameras(hq) == {"ford/a.jpg": "ford", "ridge/a.jpg": "ridge"}
    assert column(hq, Deployment.camera_id) == [1, 2]


def test_filing_moves_a_file_but_an_old_file_on_another_cameras_card_stays(outpost, hq, tmp_path):
    names = ["DCIM/a.jpg", "ridge/b.jpg", "ridge/c.jpg", "camp/d.jpg"]
    loose, misfiled, old, _ = (outpost.land(name, number) for number, name in enumerate(names))
    outpost.work()
    for folder in ("ford", "done"):
        (outpost.inbox / folder).mkdir()
    shutil.copy(loose, outpost.inbox / "ford")
    misfiled.rename(outpost.inbox / "ford" / "b.jpg")
    shutil.copy(old.rename(tmp_path / "c.jpg"), outpost.inbox / "ford")
    (outpost.inbox / "camp").rename(outpost.inbox / "done" / "camp")
    outpost.work()
    expected = {"ford/a.jpg": "ford", "ford/b.jpg": "ford", "ridge/c.jpg": "ridge", "done/camp/d.jpg": "camp"}
    assert cameras(hq) == expected
