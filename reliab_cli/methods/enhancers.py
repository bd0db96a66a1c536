"""The built-in label enhancers: name, title in tables, and class within `importance/`."""

ENHANCERS = {
    "lp": ("LP", "synthetic:importance_study"),
    "non-lp": ("nonLP", "synthetic:importance_study"),
}
