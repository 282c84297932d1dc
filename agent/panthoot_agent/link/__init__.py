"""The station's side of the link to HQ, by MQTT or on a USB stick. Start at `uplink.py`."""
