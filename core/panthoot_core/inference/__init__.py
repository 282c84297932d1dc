"""Which bundle this machine uses, and its models at work. Start at `models.py`."""
