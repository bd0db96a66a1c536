"""RELIAB and its rivals, as scikit-learn estimators."""
