"""Figures in the form that Prometheus reads."""

from collections.abc import Mapping
from functools import cache

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4 as CONTENT_TYPE
from prometheus_client import CollectorRegistry, Gauge, ProcessCollector, generate_latest

__all__ = ["CONTENT_TYPE", "exposition"]

Figures = Mapping[str, float | None]


def exposition(part: str, figures: Figures, by_station: Mapping[str, Figures] | None = None) -> bytes:
    """With the process's own memory and processor time. A figure that is None is left out."""
    ProcessCollector(registry=(registry := CollectorRegistry()))

    @cache
    def gauge(name: str, *labels: str) -> Gauge:
        return Gauge(f"panthoot_{part}_{name}", name.replace("_", " "), labels, registry=registry)

    for name, value in figures.items():
        if value is not None:
            gauge(name).set(value)
    for station, own in (by_station or {}).items():
        for name, value in own.items():
            if value is not None:
                gauge(f"station_{name}", "station").labels(station).set(value)
    return generate_latest(registry)
