"""Refining coarse species labels, with no database. `methods` is the one way in."""
