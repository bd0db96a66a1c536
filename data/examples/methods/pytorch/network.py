"""A network with one hidden layer, which stops early on the validation part that reliab gives it."""

from copy import deepcopy

import torch
from sklearn.base import BaseEstimator
from sklearn.preprocessing import StandardScaler
from torch import nn


class Network(BaseEstimator):
    def __init__(self, hidden=128, dropout=0.3, learning_rate=1e-3, max_epochs=200, patience=10):
        self.hidden = hidden
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.max_epochs = max_epochs
        self.patience = patience

    def fit(self, X, Y, X_val, Y_val):
        # reliab has seeded PyTorch, so the weights, the batches and the dropout repeat.
        self.scaler_ = StandardScaler().fit(X)
        X, X_val = self._inputs(X), self._inputs(X_val)
        Y, Y_val = torch.as_tensor(Y).float(), torch.as_tensor(Y_val).float()
        self.network_ = network = nn.Sequential(
            nn.Linear(X.shape[1], self.hidden),
            nn.ReLU(),
            nn.Dropout(self.dropout),
            nn.Linear(self.hidden, Y.shape[1]),
        )
        optimiser = torch.optim.AdamW(network.parameters(), lr=self.learning_rate)
        loss = nn.BCEWithLogitsLoss()
        self.objective_history_ = losses = []  # drawn in figures/convergence-*
        for epoch in range(self.max_epochs):
            network.train()
            for batch in torch.randperm(len(X)).split(32):
                optimiser.zero_grad()
                loss(network(X[batch]), Y[batch]).backward()
                optimiser.step()
            network.eval()
            with torch.no_grad():
                losses.append(loss(network(X_val), Y_val).item())
            if losses[-1] <= min(losses):
                best_epoch, best_weights = epoch, deepcopy(network.state_dict())
            elif epoch - best_epoch >= self.patience:
                break
        network.load_state_dict(best_weights)
        self.best_params_ = {"epochs": best_epoch + 1}  # recorded in run.json
        return self

    def predict_proba(self, X):
        with torch.no_grad():
            return torch.sigmoid(self.network_(self._inputs(X)).double()).numpy()

    def predict(self, X):
        return self.predict_proba(X) >= 0.5

    def _inputs(self, X):
        return torch.as_tensor(self.scaler_.transform(X)).float()
