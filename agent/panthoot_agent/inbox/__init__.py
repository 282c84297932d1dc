"""Which files are in the inbox, when each is complete, and what it holds. Start at `watcher.py`."""
