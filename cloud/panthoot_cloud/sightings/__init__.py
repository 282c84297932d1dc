"""Stored sightings: finding them, and keeping each one's label in step with what is known of it."""
