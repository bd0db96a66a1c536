"""What exists only to give the logistic models that Weka gives."""
