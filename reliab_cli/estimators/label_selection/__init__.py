"""Feature selectors that learn from several labels."""
