"""Telling people of what cannot wait: the lookout notices, digests gather, and the courier delivers."""
