"""Who may use HQ."""
