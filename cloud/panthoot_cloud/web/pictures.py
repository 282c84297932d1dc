"""Answering a request for a picture."""

from fastapi import Response

from panthoot_cloud.privacy.masking import Shown


def picture(shown: Shown, *, may_be_kept: bool = True) -> Response:
    """A browser keeps none with a blur, which an admin may yet lift, and none for its next user."""
    keeping = {"Cache-Control": "private, max-age=86400", "Vary": "Cookie"}
    return Response(
        shown.jpeg, media_type="image/jpeg", headers=keeping if may_be_kept and not shown.hides_people else {}
    )
