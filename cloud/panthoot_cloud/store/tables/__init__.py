"""HQ's tables. A change here needs a migration; a test compares the two."""

from panthoot_cloud.store.tables.alerts import Alert, Delivery, Occurrence, Watch
from panthoot_cloud.store.tables.base import State, Table, now
from panthoot_cloud.store.tables.history import History, HistoryEntry
from panthoot_cloud.store.tables.link import Credential, EarlyPicture, Original, Refusal, Rollout, Station
from panthoot_cloud.store.tables.media import EmptyFile, Media, Replaced
from panthoot_cloud.store.tables.people import Action, Role, Token, User
from panthoot_cloud.store.tables.sightings import (
    AgeClass,
    Embedding,
    Face,
    Individual,
    Match,
    Sex,
    Sighting,
    Space,
)
from panthoot_cloud.store.tables.species import BodyEmbedding
from panthoot_cloud.store.tables.survey import Camera, Correction, Deployment, Listed, Spot

__all__ = [
    "Action",
    "AgeClass",
    "Alert",
    "BodyEmbedding",
    "Camera",
    "Correction",
    "Credential",
    "Delivery",
    "Deployment",
    "EarlyPicture",
    "Embedding",
    "EmptyFile",
    "Face",
    "History",
    "HistoryEntry",
    "Individual",
    "Listed",
    "Match",
    "Media",
    "Occurrence",
    "Original",
    "Refusal",
    "Replaced",
    "Role",
    "Rollout",
    "Sex",
    "Sighting",
    "Space",
    "Spot",
    "State",
    "Station",
    "Table",
    "Token",
    "User",
    "Watch",
    "now",
]
