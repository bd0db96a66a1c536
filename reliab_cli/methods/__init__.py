"""From a name or module:Class to an estimator, and the version of its code."""
