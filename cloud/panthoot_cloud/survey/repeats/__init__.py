"""False detections that a camera repeats day after day. Start at `spots.py`."""
