"""What a bundle is, and where its files come from. Start at `manifest.py`."""
