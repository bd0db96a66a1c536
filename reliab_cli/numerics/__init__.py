"""Graphs and solvers that several estimators share, and the helpers that compile them."""
