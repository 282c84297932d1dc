"""The field station: inbox, analysis, ledger and uplink."""
