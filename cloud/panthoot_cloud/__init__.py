"""HQ: it stores what stations report, names individuals and shows it all."""
