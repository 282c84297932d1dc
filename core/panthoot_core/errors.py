"""Failures that a user can do something about."""

from pydantic import ValidationError


class PanthootError(Exception):
    """Shown without a traceback, so its text names the file or setting, the cause and the next step."""


def summarise(error: ValidationError) -> str:
    """The first few faults on one line, without the offending values, which may be secret or huge."""
    faults = [
        (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")) for fault in error.errors()[:3]
    ]
    return "; ".join(f"{where}: {what}" if where else what for where, what in faults)
