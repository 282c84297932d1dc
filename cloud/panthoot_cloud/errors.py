"""Why HQ does not do what a person asked."""

from panthoot_core.errors import PanthootError


class RefusedError(PanthootError):
    """Nothing of the change is stored."""


class NotFoundError(RefusedError):
    pass


class ForbiddenError(RefusedError):
    pass
