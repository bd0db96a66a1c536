"""Figures, as PDF and SVG."""
