"""The JSON API. Lists come newest first, and `before` takes the last id of the previous page."""

from panthoot_cloud.web.api import (
    accounts,
    alerts,
    exports,
    faces,
    history,
    individuals,
    log,
    media,
    population,
    sightings,
    species,
    stations,
    survey,
    visits,
)

ROUTERS = [
    each.router
    for each in (
        sightings,
        visits,
        history,
        media,
        faces,
        individuals,
        species,
        survey,
        population,
        stations,
        alerts,
        exports,
        log,
        accounts,
    )
]
