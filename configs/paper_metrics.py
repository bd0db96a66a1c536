"""The metric that paper.toml adds to the built-in ones."""

import numpy as np


def jaccard(Y, scores, predictions):
    """The mean overlap of the true and the predicted labels of a row; 1 where both are empty."""
    both, either = (Y & predictions).sum(axis=1), (Y | predictions).sum(axis=1)
    return np.where(either > 0, both / np.maximum(either, 1), 1).mean()
