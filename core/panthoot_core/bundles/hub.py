"""Fetching a bundle's files from the Hugging Face hub: whole, or only the runs of bytes that its graphs read."""

import logging
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from panthoot_core.bundles.manifest import Bundle, FileEntry, HubFile, matches
from panthoot_core.durable import move_into_place
from panthoot_core.errors import PanthootError
from panthoot_core.runtime.progress import progress

log = logging.getLogger(__name__)

PIECE_BYTES = 10**6

_BY_HAND = """To bring the bundle by hand:
  1. on a machine with internet access, run `panthoot models fetch DIR`;
  2. copy DIR to this machine, for example on a USB stick;
  3. here, run `panthoot models install DIR`, or give the command `--bundle DIR`."""


def fetch_on_demand(bundle: Bundle) -> None:
    """Add the files that a bundle does without until they are needed."""
    for name, entry in bundle.manifest.files.items():
        if entry.on_demand and entry.hub and not matches(bundle.folder / name, entry):
            download(entry, entry.hub, bundle.folder / name)


def download(entry: FileEntry, source: HubFile, target: Path) -> None:
    """A download that broke off goes on from there."""
    unfinished = target.with_name(f".{entry.sha256}.part")
    try:
        with FileLock(target.with_name(".download.lock")):
            if matches(target, entry):  # another process has just fetched it
                return
            log.info(
                "Fetching %s from %s at huggingface.co (%d MB, once)",
                target.name,
                source.repository,
                entry.size / 10**6,
            )
            with unfinished.open("ab") as file:
                pieces = _pieces(source, source.spans or ((0, entry.size),), file.tell())
                file.writelines(progress(pieces, "Megabytes", (entry.size - file.tell()) // PIECE_BYTES))
            if not matches(unfinished, entry):
                unfinished.unlink()
                raise PanthootError("it arrived damaged, so try again")
            move_into_place(unfinished, target)
    except Exception as error:  # the hub client passes on the errors of whichever HTTP library it uses
        cause = str(error).strip().partition("\n")[0]
        raise PanthootError(f"Cannot fetch {source.repository} from huggingface.co: {cause}\n{_BY_HAND}") from error


def _pieces(source: HubFile, spans: tuple[tuple[int, int], ...], skipped: int) -> Iterator[bytes]:
    from huggingface_hub import constants, get_session, hf_hub_url  # slow to import
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    url = hf_hub_url(source.repository, source.filename, revision=source.revision)
    for start, stop in spans:
        if start + skipped < stop:
            headers = build_hf_headers() | {"Range": f"bytes={start + skipped}-{stop - 1}"}
            with get_session().stream("GET", url, headers=headers, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT) as answer:
                yield from answer.raise_for_status().iter_bytes(PIECE_BYTES)
        skipped = max(0, skipped - (stop - start))
