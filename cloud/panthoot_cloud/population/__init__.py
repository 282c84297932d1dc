"""How many animals there are, by spatially explicit capture-recapture. Start at `estimate.py`."""
