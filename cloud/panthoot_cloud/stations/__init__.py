"""HQ's dealings with its stations: who each is, how it gets in, how it is, and which bundle it should use."""
