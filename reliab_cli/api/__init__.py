"""Experiments on objects, from a notebook or a script."""
