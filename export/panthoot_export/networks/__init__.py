"""The project's own networks, which training shares, and their checkpoints."""
