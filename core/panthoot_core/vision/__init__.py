"""Boxes, pictures and embeddings, as plain functions on arrays."""
