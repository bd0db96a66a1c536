"""The baselines against MULAN 1.5.0's own outputs: even rows train, odd rows test."""

import numpy as np
import pandas as pd
import pytest

from reliab_cli.datasets.loading import load_dataset
from reliab_cli.methods.registry import load_method


def outputs(shared, name, method, row_order=slice(None)):
    folder, data = shared / "reference" / "mulan", load_dataset(name, data_dir=shared / "data")
    model = load_method(method)(nominal_groups=data.nominal_groups, random_state=0)
    if method == "clr":
        model.set_params(empty_pair_fault=True)
    elif method == "ecc":
        orders = pd.read_csv(folder / f"{name}_ecc_chains.csv").to_numpy()
        bags = pd.read_csv(folder / f"{name}_ecc_bags.csv.gz").to_numpy() // 2
        model._draw = lambda *_: (orders, bags)
    elif method == "rakel":
        subsets = pd.read_csv(folder / f"{name}_rakel_subsets.csv", usecols=range(3)).to_numpy()
        model._draw = lambda *_: subsets
    model.fit(data.X[::2][row_order], data.Y[::2][row_order])
    (path,) = folder.glob(f"{name}_{method}.csv*")
    mulan = pd.read_csv(path)
    gaps = np.abs(model.predict_proba(data.X[1::2]) - mulan.filter(like="conf_").to_numpy())
    return gaps, model.predict(data.X[1::2]) != mulan.filter(like="pred_").to_numpy()


IDENTICAL = 1e-12


# The figures are those of the reference's README, in per cent and to the digits that it gives.
@pytest.mark.parametrize(
    ("name", "method", "differing", "tolerance", "within"),
    [
        ("emotions", "br", 0, 3e-6, 100),
        ("flags", "br", 0, 3e-6, 100),
        ("yeast", "br", 0, 3e-6, 100),
        ("scene", "br", 0, 1.1e-3, 100),
        ("medical", "br", 0.09, 1e-4, 97.8),
        ("emotions", "clr", 0, IDENTICAL, 100),
        ("flags", "clr", 0, IDENTICAL, 100),
        ("yeast", "clr", 0, IDENTICAL, 100),
        ("medical", "clr", 0.01, IDENTICAL, 99.7),
        ("emotions", "ecc", 0, 2e-4, 100),
        ("flags", "ecc", 0, 2e-4, 100),
        ("emotions", "rakel", 0, IDENTICAL, 99.8),
    ],
)
def test_outputs_match_mulan(shared, name, method, differing, tolerance, within):
    gaps, differs = outputs(shared, name, method)
    assert round(100 * differs.mean(), 2) <= differing
    assert round(100 * (gaps <= tolerance).mean(), 1) >= within
    assert differing > 0 or not differs.any()
    assert within < 100 or gaps.max() <= tolerance


def test_ecc_on_yeast_predicts_as_mulan_does(shared):
    assert not outputs(shared, "yeast", "ecc")[1].any()


def test_rakel_on_flags_matches_mulan_up_to_rounding(shared):
    """Rounding decides where the last of the 14 models stops, in MULAN as here.

    Reordering the training rows changes nothing but rounding, as another processor does. About three orders
    in four stop where MULAN stopped. The labels on which that model has no vote must match in every order.
    """
    random, n_matches, other_labels = np.random.default_rng(0), 0, [1, 2, 3, 4]
    for _ in range(20):
        gaps, differs = outputs(shared, "flags", "rakel", random.permutation(97))
        allowed = 0.002 * gaps.size
        assert (gaps[:, other_labels] > IDENTICAL).sum() <= allowed and not differs[:, other_labels].any()
        n_matches += (gaps > IDENTICAL).sum() <= allowed and not differs.any()
    assert n_matches >= 5
