"""The workshop: labelling, training and measuring the models that bundles hold."""

import panthoot_core  # noqa: F401  (switches telemetry off before any hub client is imported)
