"""What the live list can be filtered by. It grows as stations report and people name."""

from sqlalchemy.orm import Session

from panthoot_cloud.languages.values import species
from panthoot_cloud.names import plain
from panthoot_cloud.sightings.labels import labels_in_use
from panthoot_cloud.survey.cameras.lookup import all_cameras
from panthoot_cloud.web.views import Viewer

Choices = dict[str, list[tuple[str | int, str]]]
"""By field, each option's value and text."""


def read_choices(session: Session) -> Choices:
    cameras = all_cameras(session)
    return {
        "station": [(name, name) for name in dict.fromkeys(camera.station for camera in cameras)],
        "camera": [(camera.id, camera.title) for camera in cameras],
        "label": [(label, label) for label in labels_in_use(session)],
        "individual": [(each.id, each.name) for each in Viewer(session).known.values()],
    }


def translated(choices: Choices) -> Choices:
    """They are read once for all users, and so in English."""
    labels = [(label, species(text)) for label, text in choices["label"]]
    return choices | {"label": sorted(labels, key=lambda choice: plain(choice[1]))}
