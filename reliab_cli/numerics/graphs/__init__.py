"""Graphs of near rows: building them, their spectra, and propagating along them."""
