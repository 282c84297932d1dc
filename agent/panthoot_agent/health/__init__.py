"""Whether a station is fit to work, and telling whoever watches it."""
