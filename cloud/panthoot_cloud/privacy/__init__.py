"""Keeping people and positions out of the pictures that HQ shows."""
