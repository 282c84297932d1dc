"""Installing the bundle that HQ assigns. Start at `updater.py`."""
