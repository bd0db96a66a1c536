"""The built-in methods, as scikit-learn estimators."""
