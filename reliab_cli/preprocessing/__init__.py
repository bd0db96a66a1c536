"""Imputation and text features, learnt from training rows."""
