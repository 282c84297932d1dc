"""The bundles installed on this machine, and which one is in use.

A bundle's folder is complete, flushed and tested before one atomic write names it, so a kill at any moment leaves
either the old bundle in use or the new one.
"""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from panthoot_core.bundles.manifest import MANIFEST, Bundle, FileEntry, Manifest, bundle_id, matches
from panthoot_core.durable import replacing, write_whole
from panthoot_core.engines.prebuilt import copy_prebuilt
from panthoot_core.errors import PanthootError, summarise
from panthoot_core.protocol.fields import BundleId
from panthoot_core.protocol.messages import Assignment
from panthoot_core.runtime.progress import progress
from panthoot_core.settings import Settings

KEPT_BUNDLES = 3
"""How far one can roll back. Each has its own copy of every file, since ONNX refuses weights behind a link."""


class Installed(BaseModel, frozen=True):
    id: BundleId
    by_hq: bool


class InstallHistory(BaseModel, frozen=True):
    history: tuple[Installed, ...] = ()
    """The last is in use. Before the first comes the starter."""
    answered: Assignment = Assignment()
    """The last of HQ's assignments that was carried out or given up."""
    failure: str | None = None
    """Why it was given up."""
    attempts: int = 0
    """At switching to the next one."""


class InstalledBundles:
    def __init__(self, settings: Settings) -> None:
        self.folder = settings.data / "bundles"
        self.downloads = self.folder / "downloads"
        """Files on their way from HQ, named by their hashes."""
        self._settings = settings
        self._state_file = self.folder / "state.json"
        self._lock = FileLock(self.folder / ".lock")

    def state(self) -> InstallHistory:
        try:
            return InstallHistory.model_validate_json(self._state_file.read_bytes())
        except FileNotFoundError:
            return InstallHistory()
        except ValidationError as error:
            raise PanthootError(
                f"{self._state_file} is damaged ({summarise(error)}). Delete it to go back to the starter."
            ) from error

    def folder_of(self, bundle: str) -> Path:
        return self.folder / bundle[:16]

    def in_use_first(self) -> list[Path]:
        return [self.folder_of(each.id) for each in reversed(self.state().history)]

    def at_hand(self) -> list[Path]:
        """The bundles whose files another need not bring."""
        return [*self.in_use_first(), self._settings.starter_folder]

    def install(self, source: Bundle, test: Callable[[Bundle], object]) -> Bundle:
        """Copy a bundle here, from a stick for example, and use it if it passes the test."""
        manifest = (source.folder / MANIFEST).read_bytes()

        def test_with_its_engines(copy: Bundle) -> None:
            copy_prebuilt(source.folder, copy.folder)
            test(copy)

        with self._locked():
            bundle = self._prepare(manifest, lambda name, _: source.folder / name, test_with_its_engines)
            history = [each for each in self.state().history if each.id != bundle.id]
            self._update(history=(*history, Installed(id=bundle.id, by_hq=False)), failure=None)
        return bundle

    def carry_out(self, assignment: Assignment, manifest: bytes | None, test: Callable[[Bundle], object]) -> None:
        """Switch to HQ's choice, whose files are at hand or downloaded; without one, to this machine's own."""
        with self._locked():
            history = list(self.state().history)
            if manifest is None:
                while history and history[-1].by_hq:
                    history.pop()
            else:
                bundle = self._prepare(manifest, lambda _, entry: self.downloads / entry.sha256, test)
                ids = [each.id for each in history]
                if bundle.id in ids and all(each.by_hq for each in history[ids.index(bundle.id) + 1 :]):
                    del history[ids.index(bundle.id) + 1 :]  # HQ rolled back
                else:
                    history.append(Installed(id=bundle.id, by_hq=True))
            self._update(history=tuple(history), answered=assignment, failure=None, attempts=0)

    def give_up(self, assignment: Assignment, cause: str) -> None:
        with self._locked():
            self._update(answered=assignment, failure=cause, attempts=0)

    def count_attempt(self) -> int:
        """Written before a switch starts, so that a bundle which kills the process is counted too."""
        with self._locked():
            return self._update(attempts=self.state().attempts + 1).attempts

    def roll_back(self) -> None:
        with self._locked():
            if not (history := self.state().history):
                raise PanthootError("There is nothing to roll back: this machine uses the starter.")
            self._update(history=history[:-1])

    def _prepare(
        self, manifest: bytes, source_of: Callable[[str, FileEntry], Path], test: Callable[[Bundle], object]
    ) -> Bundle:
        try:
            test(bundle := gather(self.folder_of(bundle_id(manifest)), manifest, self.at_hand(), source_of))
        except Exception:
            self._tidy()
            raise
        return bundle

    def _update(self, **changes: object) -> InstallHistory:
        state = self.state().model_copy(update=changes)
        own = [each for each in state.history[:-KEPT_BUNDLES] if not each.by_hq]
        state = state.model_copy(update={"history": (*own[-1:], *state.history[-KEPT_BUNDLES:])})
        in_use = self.in_use_first()[:1]  # a running station may be in the middle of a clip with it
        write_whole(self._state_file, state.model_dump_json(indent=1).encode())
        if "history" in changes:
            self._tidy(*in_use)
        return state

    def _tidy(self, *spared: Path) -> None:
        for folder in set(filter(Path.is_dir, self.folder.iterdir())) - {*self.in_use_first(), self.downloads, *spared}:
            shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._settings.private_data()
        self.folder.mkdir(exist_ok=True)
        with self._lock:
            yield


def gather(
    folder: Path, manifest: bytes, at_hand: Sequence[Path], source_of: Callable[[str, FileEntry], Path]
) -> Bundle:
    """Make `folder` a whole bundle. A file that a bundle at hand has too is taken from there."""
    bundle = Bundle(folder, Manifest.parse(manifest, "the new bundle's manifest"))
    for name, entry in progress(bundle.manifest.files.items(), "Copying the bundle"):
        if matches(target := folder / name, entry):
            continue
        source = find_twin(entry, at_hand) or source_of(name, entry)
        if entry.on_demand and not source.exists():
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as unfinished:
            shutil.copyfile(source, unfinished)
            if not matches(unfinished, entry):
                raise PanthootError(f"{source} is damaged: it is not the {name} of its manifest. Copy it again.")
    write_whole(folder / MANIFEST, manifest)
    return bundle


def find_twin(entry: FileEntry, bundles: Sequence[Path]) -> Path | None:
    """An undamaged file with this content, in one of these bundles."""
    for folder in bundles:
        with suppress(PanthootError):
            for name, other in Bundle.read(folder).manifest.files.items():
                if other.sha256 == entry.sha256 and matches(folder / name, entry):
                    return folder / name
    return None
