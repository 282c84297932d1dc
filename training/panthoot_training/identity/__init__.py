"""Adapting the face embedder to a species, from photos of named individuals."""
