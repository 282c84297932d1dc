"""PyTorch models to ONNX bundles, and the model definitions that training shares."""

import panthoot_core  # noqa: F401  (switches telemetry off before any hub client is imported)
