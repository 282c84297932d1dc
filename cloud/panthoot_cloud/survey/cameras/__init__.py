"""Which camera took each file, where it stood, and what the time truly was."""
