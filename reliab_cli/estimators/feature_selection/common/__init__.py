"""What several selectors share, and asking any selector for its columns."""
