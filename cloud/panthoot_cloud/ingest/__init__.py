"""From a station's message to stored sightings and a receipt. Start at `consumer.py`."""
