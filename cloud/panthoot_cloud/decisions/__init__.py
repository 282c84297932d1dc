"""How people change things: every change is checked for conflicts, logged, and can be undone."""
