"""What people can do. Each action is one change: checked, logged and open to undo. Start at `changes.py`."""
