"""Deployments and corrections as people enter them, in a form or a field sheet. Start at `editor.py`."""
