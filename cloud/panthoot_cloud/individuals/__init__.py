"""The machine's part in naming individuals: galleries, matches and groups, kept in step with the catalogue."""
