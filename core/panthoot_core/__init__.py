"""What station, HQ and workshop share: settings, media, bundles, engines and messages."""

import os

__version__ = "0.1.0"

# These libraries report usage unless told otherwise before their import. Every part imports this package first.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# People write a huge number for "wait for ever", and the hub's client overflows the system's poll() past 24 days.
if len(os.environ.get("HF_HUB_ETAG_TIMEOUT", "")) > 6:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = "999999"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["YOLO_OFFLINE"] = "1"
os.environ["YOLO_AUTOINSTALL"] = "0"
