"""Refining the species of HQ's sightings, from their look-alikes and from what people said."""
