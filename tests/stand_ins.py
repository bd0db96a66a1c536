"""Cheap methods, copied beside the tests' configs as a user's file would be."""

import ctypes
import os
import signal
import threading
import time
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator


def note(text):
    """Fits are logged to a file, since they may happen in any process."""
    with Path(os.environ["FIT_LOG"]).open("a") as log:
        log.write(f"{text} {os.getpid()}\n")


class Ridge(BaseEstimator):
    def __init__(self, alpha=1.0, noise=0.01, random_state=None):
        self.alpha = alpha
        self.noise = noise
        self.random_state = random_state

    def fit(self, X, Y):
        note(type(self).__name__)
        self.weights_ = np.linalg.solve(X.T @ X + self.alpha * np.eye(X.shape[1]), X.T @ (2 * Y - 1))
        self.weights_ += self.noise * np.random.default_rng(self.random_state).normal(
            size=self.weights_.shape
        )
        self.best_params_ = {"seed": self.random_state, "rows": np.int64(len(X))}
        return self

    def decision_function(self, X):
        return X @ self.weights_

    def predict(self, X):
        return self.decision_function(X) > 0


class Faulty(Ridge):
    def fit(self, X, Y):
        note("Faulty")
        raise OSError("cannot open /home/somebody/weights.bin")


class Killed(Ridge):
    def fit(self, X, Y):
        os.kill(os.getpid(), signal.SIGKILL)


class Stalling(Ridge):
    """Ridge, but the fit that takes away the file `stall` then hangs for as long as no test would wait."""

    def fit(self, X, Y):
        log = Path(os.environ["FIT_LOG"])
        if log.exists():
            try:
                log.with_name("stall").unlink()
                note("stalled")
                ctypes.PyDLL(None).sleep(300)  # native code that holds the GIL
            except FileNotFoundError:
                pass
        return super().fit(X, Y)


class Lingering(Ridge):
    """Starts a thread wherever it is built: in the command's process, which checks it, and in the workers."""

    def __init__(self):
        threading.Thread(target=time.sleep, args=(300,)).start()
        super().__init__()


class Variance(BaseEstimator):
    def __init__(self, sign=1, view_sizes=None, n_clusters=None):
        self.sign = sign
        self.view_sizes = view_sizes
        self.n_clusters = n_clusters

    def fit(self, X):
        note(f"Variance{list(self.view_sizes)}{self.n_clusters}".replace(" ", ""))
        self.scores_ = self.sign * X.var(axis=0)
        return self
