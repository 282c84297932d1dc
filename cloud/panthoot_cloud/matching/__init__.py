"""Which individual a face is: plain functions on arrays, with no database or clock."""
