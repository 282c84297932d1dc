"""The catalogue of individuals: what people decide, and the machine keeping its matches in step."""
