"""From photos to a detection head: pre-label, look, correct, make views, train, measure."""
