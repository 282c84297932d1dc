"""What stations and HQ say to each other, and what carries it. Start at `findings.py`."""
