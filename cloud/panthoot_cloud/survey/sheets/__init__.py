"""Reading deployments and corrections as people enter them, in a form or a field sheet. Start at `columns.py`."""
