"""Outer and inner splits, grid search, thresholds and label noise."""
