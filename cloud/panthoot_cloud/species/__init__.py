"""Refining coarse species labels. `methods` is the one way in, for HQ and for SpeciesNet's files alike."""
