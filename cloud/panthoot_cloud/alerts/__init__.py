"""Telling people of what cannot wait: `monitor` notices it, `digests` gathers it, and `delivery` sends it."""
