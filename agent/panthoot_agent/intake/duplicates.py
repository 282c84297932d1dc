"""Whether a file is one that the station has seen: copied, moved, finished, or with other tags."""

import hashlib
from contextlib import suppress
from pathlib import Path, PurePosixPath

from panthoot_agent.inbox.cameras import camera_of
from panthoot_agent.inbox.content import content_hash, essence_of, gaps_in, intact
from panthoot_agent.inbox.scanner import Signature, Stamp
from panthoot_agent.intake.reports import reported_path
from panthoot_agent.ledger import Ledger
from panthoot_agent.ledger.known_media import KnownMedia, MediaEntry, Traits, tagged_time
from panthoot_core.protocol.fields import packed
from panthoot_core.protocol.messages import Move


class Arrival:
    """A complete file in the inbox. Reading it may raise `OSError`."""

    def __init__(self, inbox: Path, register: KnownMedia, path: Path, signature: Signature) -> None:
        self.path, self.signature, self.relative = path, signature, path.relative_to(inbox)
        self.digest = content_hash(path, signature.size)
        self.stamp = Stamp.of(path) or Stamp(signature.modified_ns, signature.changed_ns, None)
        self._inbox = inbox
        self._register = register
        self._reported = reported_path(self.relative)

    def known(self) -> MediaEntry | None:
        """Readable bytes are one media wherever they lie. Unreadable files are all alike, so each is its own."""
        register = self._register
        if (entry := register.get(self.digest)) and entry.status != "unreadable":
            successor = register.get(entry.replaced_by)
            return None if successor and self.is_at(successor) else entry  # there, it was put back on purpose
        if entry := register.unreadable_at(self.digest, self._reported):
            return entry
        alike = register.unreadable_like(self.digest, self.stamp, PurePosixPath(self._reported).name)
        return next((each for each in alike if each.path.endswith(self.path.suffix) and self._was_renamed(each)), None)

    def is_at(self, entry: MediaEntry) -> bool:
        return entry.path == self._reported

    def move_of(self, entry: MediaEntry) -> Move | None:
        """A copy moves only a file that had no camera: cards change cameras with old files still on them."""
        camera, before = camera_of(self.relative), camera_of(PurePosixPath(entry.path))
        if entry.replaced_by or self.is_at(entry) or not (self._was_renamed(entry) or (camera and not before)):
            return None
        return Move(
            media=entry.media,
            **entry.version._asdict(),
            number=entry.moves + 1,
            path=self._reported,
            camera=camera,
            renamed_from=None if before and (self._inbox / before).exists() else before,
        )

    def unfinished(self) -> MediaEntry | None:
        """What this path held while a copy that had stalled, or was preallocated, looked complete."""
        if (last := self._register.last_at(self.path)) is None:
            return None
        earlier, size, copies = last
        if earlier.digest == self.digest or earlier.replaced_by:
            return None
        if earlier.status == "unreadable":
            return earlier if self.is_at(earlier) else None
        may_be = (earlier.gaps or size < self.signature.size) and (copies == 1 or earlier.status == "partial")
        return earlier if may_be and content_hash(self.path, size, earlier.gaps) == earlier.digest else None

    def with_other_tags(self, traits: Traits) -> MediaEntry | None:
        """The same pictures at this path, or elsewhere with this time. Two black frames are alike by chance."""
        if not traits.essence:
            return None
        if (last := self._register.last_at(self.path)) and last[0].essence == traits.essence:
            earlier = self._register.get(last[0].replaced_by) or last[0]
            return None if earlier.media == self.digest else earlier
        for entry in self._register.with_essence(traits.essence, traits.captured_at or ""):
            there, here = PurePosixPath(entry.path), PurePosixPath(self._reported)
            if entry.media != self.digest and (there.name == here.name or camera_of(there) == camera_of(here)):
                return entry
        return None

    def still_lies(self, entry: MediaEntry) -> bool:
        """Whether that media's file is where HQ was told."""
        return not self.is_at(entry) and entry.stamp.is_of_same_file(Stamp.of(self._inbox / entry.path))

    def id_if_unreadable(self, station: bytes) -> str:
        """It is the same after a lost database, even if the camera's folder has been renamed."""
        within = PurePosixPath(self._reported).parts[bool(camera_of(self.relative)) :]
        media = hashlib.sha256(packed([station, self.digest, within, str(self.stamp.modified_ns)])).hexdigest()
        while self._register.get(media):
            media = hashlib.sha256(media.encode()).hexdigest()
        return media

    def _was_renamed(self, entry: MediaEntry) -> bool:
        return entry.stamp.is_of_same_file(self.stamp) and not self.still_lies(entry)


def describe_earlier(ledger: Ledger) -> None:
    """Work out the traits of one file that has none. It is marked first, so that it cannot crash a station twice."""
    if entry := ledger.register.undescribed():
        ledger.register.describe(entry.media, Traits(entry.digest, essence=b""))
        if entry.status != "unreadable" and (found := intact(ledger.paths_of(entry.media), entry.digest)):
            (path, signature), report = found, ledger.outbox.report_of(entry.media)
            with suppress(OSError):
                stamp = Stamp.of(path) if reported_path(path).endswith(f"/{entry.path}") else None
                at = tagged_time(report.findings) if report else None
                traits = Traits(entry.digest, stamp, gaps_in(path, signature.size), essence_of(path), at)
                ledger.register.describe(entry.media, traits)
