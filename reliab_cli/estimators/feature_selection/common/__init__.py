"""Code that several selectors share, and the functions that run any selector."""
