"""The files that analysts take away. Those with a row for each file are written as they are read."""

import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

from panthoot_cloud.exports import camtrap_dp, camtrapr, geojson, megadetector, secr, unmarked
from panthoot_cloud.exports.options import Options
from panthoot_cloud.exports.source import ExportSource
from panthoot_cloud.store import Store
from panthoot_core.durable import move_into_place
from panthoot_core.errors import PanthootError

FormatName = Literal["camtrap-dp", "megadetector", "secr", "camtrapr", "camtrapr-cameras", "unmarked", "geojson"]

Writer = Callable[[ExportSource, Path], None]


class Format(NamedTuple):
    name: str
    write: Writer
    file: str | None = None
    """The name of its one file. Without it, the format is a folder."""
    beside: tuple[str, Writer] | None = None
    """A second file, whose name is the first's with this ending."""

    def export(self, store: Store, options: Options, actor: str, out: Path) -> list[str]:
        """Gives what the user should know. A folder is zipped if `out` ends in `.zip`. A refusal writes nothing."""
        if self.file and out.is_dir():
            out /= self.file
        if not self.file and out.suffix != ".zip" and out.is_file():
            raise PanthootError(f"{out} is a file, but this format is a folder. Name a folder, or a .zip file.")
        out.absolute().parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".export-", dir=out.absolute().parent) as work, store.snapshot() as session:
            source = ExportSource(session, options, actor)
            (self._write_file if self.file else self._write_folder)(source, Path(work), out)
            return source.notes()

    def _write_file(self, source: ExportSource, work: Path, out: Path) -> None:
        writers = {out.name: self.write} | ({out.stem + self.beside[0]: self.beside[1]} if self.beside else {})
        for name, write in writers.items():
            write(source, work / name)
        for made in list(work.iterdir()):
            move_into_place(made, out.with_name(made.name))

    def _write_folder(self, source: ExportSource, work: Path, out: Path) -> None:
        (made := work / "files").mkdir()
        self.write(source, made)
        (made / "notes.txt").write_text("".join(f"{note}\n" for note in source.notes()), encoding="utf-8")
        if out.suffix == ".zip":
            move_into_place(Path(shutil.make_archive(str(made), "zip", made)), out)
        else:
            out.mkdir(exist_ok=True)
            for each in made.iterdir():
                shutil.move(each, out / each.name)


FORMATS = {
    each.name: each
    for each in (
        Format("camtrap-dp", camtrap_dp.write),
        Format("megadetector", megadetector.write, "megadetector.json"),
        Format("secr", secr.write),
        Format("camtrapr", camtrapr.write, "record-table.csv", ("-cameras.csv", camtrapr.write_any_cameras)),
        Format("camtrapr-cameras", camtrapr.write_cameras, "camera-table.csv"),
        Format("unmarked", unmarked.write, "detection-histories.csv"),
        Format("geojson", geojson.write, "places.geojson"),
    )
}


def export(store: Store, name: FormatName, options: Options, actor: str, out: Path) -> list[str]:
    return FORMATS[name].export(store, options, actor, out)
