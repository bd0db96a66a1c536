"""Graphs and batched solvers."""
