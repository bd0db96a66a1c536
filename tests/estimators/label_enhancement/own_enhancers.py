"""Enhancers as users write them."""

import numpy as np


def counts(Y):
    return Y + 1.0


class Attribute:
    def __init__(self, smoothing=1.0):
        self.smoothing = smoothing

    def fit(self, X, Y):
        assert set(np.unique(Y)) <= {0, 1} and isinstance(X, np.ndarray) and np.isfinite(X).all()
        self.degrees_ = (Y + self.smoothing) / (Y + self.smoothing).sum(axis=1, keepdims=True)
        X[:], Y[:] = 0, 0  # other methods must not notice


class Transforms:
    def fit_transform(self, X, Y):
        return counts(Y).tolist()


class Predicts:
    def fit_predict(self, X, Y):
        return counts(Y)


class Later:
    def fit(self, X, Y):
        self.Y = Y

    def transform(self, X):
        return counts(self.Y)


class Probable:
    def fit(self, X, Y):
        self.Y = Y

    def predict_proba(self, X):
        return counts(self.Y) / 2


class Broken:
    def __init__(self, how):
        self.how = how

    def fit_transform(self, X, Y):
        return {"turned": Y.T, "negative": Y - 0.5, "undefined": Y * np.nan, "words": "flat"}[self.how]


class Silent:
    def fit(self, X, Y):
        return self


def largest_gap(true, recovered):
    return np.abs(true - recovered).max(axis=1).mean()
