"""Significance tests: scores of several methods in, verdicts out."""
