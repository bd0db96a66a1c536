"""Anybody's table of scores, and its tests."""
