"""The files that analysts take away. Each is written as it is read, so memory does not grow with the store."""

import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

from panthoot_cloud.exports import camtrap_dp, camtrapr, megadetector, secr
from panthoot_cloud.exports.options import Options
from panthoot_cloud.exports.source import ExportSource
from panthoot_cloud.store import Store
from panthoot_core.durable import move_into_place
from panthoot_core.errors import PanthootError

FormatName = Literal["camtrap-dp", "megadetector", "secr", "camtrapr"]


class Format(NamedTuple):
    write: Callable[[ExportSource, Path], None]
    file: str | None = None
    """The name of its one file. Without it, the format is a folder."""


FORMATS: dict[FormatName, Format] = {
    "camtrap-dp": Format(camtrap_dp.write),
    "megadetector": Format(megadetector.write, "megadetector.json"),
    "secr": Format(secr.write),
    "camtrapr": Format(camtrapr.write, "record-table.csv"),
}


def export(store: Store, name: FormatName, options: Options, actor: str, out: Path) -> list[str]:
    """Gives what the user should know of it. A folder is zipped if `out` ends in `.zip`. A refusal writes nothing."""
    write, file = FORMATS[name]
    if file and out.is_dir():
        out /= file
    if not file and out.suffix != ".zip" and out.is_file():
        raise PanthootError(f"{out} is a file, but this format is a folder. Name a folder, or a .zip file.")
    out.absolute().parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".export-", dir=out.absolute().parent) as work, store.snapshot() as session:
        source, made = ExportSource(session, options, actor), Path(work, file or "files")
        if not file:
            made.mkdir()
        write(source, made)
        notes = source.notes()
        if file:
            move_into_place(made, out)
            return notes
        (made / "notes.txt").write_text("".join(f"{note}\n" for note in notes), encoding="utf-8")
        if out.suffix == ".zip":
            move_into_place(Path(shutil.make_archive(str(made), "zip", made)), out)
        else:
            out.mkdir(exist_ok=True)
            for each in made.iterdir():
                shutil.move(each, out / each.name)
    return notes
