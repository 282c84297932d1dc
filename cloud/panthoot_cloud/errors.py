"""Why HQ does not do what a person asked."""

from panthoot_core.errors import PanthootError


class RefusedError(PanthootError):
    """Nothing of the change is stored."""


class NotFoundError(RefusedError):
    pass


class ForbiddenError(RefusedError):
    pass


class StaleError(RefusedError):
    """It would replace what its caller has not seen."""

    def __init__(self, message: str, latest: int) -> None:
        super().__init__(message)
        self.latest = latest
        """The last of the actions that the message tells of."""


class DoubtError(RefusedError):
    """It may be a slip, and its caller wished to be asked."""
