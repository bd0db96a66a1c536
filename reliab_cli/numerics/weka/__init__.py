"""Weka's logistic regression, reproduced step by step so that MULAN's baselines come out the same."""
