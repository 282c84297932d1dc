"""What a long-running program needs: threads, supervision, metrics and progress bars."""
