"""Readers, the catalogue and statistics of data sets."""
