"""How methods are tried on a data set: splits, runs and draws."""
