import inspect

import numpy as np
import pytest

from reliab_cli.datasets.catalogue.entries import catalogue
from reliab_cli.datasets.loading import load_dataset
from reliab_cli.datasets.statistics import mean_imbalance
from reliab_cli.experiment.config.sections import MethodEntry
from reliab_cli.methods.registry import METHODS, load_method
from reliab_cli.report.build import make_report
from reliab_cli.report.references import KEY_PREFIX, known_references, method_keys


def test_a_reference_holds_only_what_a_docstring_or_the_catalogue_states():
    sources = [(method_keys(MethodEntry(name=name)), inspect.getdoc(load_method(name))) for name in METHODS]
    sources += [([KEY_PREFIX + key for key in each.cite], each.creators) for each in catalogue().values()]
    known = known_references()
    for key, each in known.items():
        texts = [" ".join(text.split()) for keys, text in sources if key in keys]
        names = ["et al." if name == "others" else name for name in each.authors]
        assert all(detail in text for text in texts for detail in (*names, str(each.year))), key
        assert any(each.title in text and (each.booktitle or each.journal) in text for text in texts), key
    assert {key for keys, _ in sources for key in keys} == known.keys()
    assert all(entry.cite for entry in catalogue().values() if entry.creators)


def test_the_imbalance_ratio_leaves_out_labels_that_never_occur():
    assert mean_imbalance(np.array([[1, 1, 0], [1, 0, 0], [1, 0, 0]], dtype=bool)) == (1 + 3) / 2
    assert mean_imbalance(np.zeros((2, 2), dtype=bool)) is None
    assert mean_imbalance(load_dataset("emotions").Y) == pytest.approx(
        catalogue()["emotions"].imbalance, abs=1e-4
    )


def test_a_benchmark_is_described_and_cited_but_its_namesake_is_not(make_results, no_figures):
    birds = {
        "instances": 645,
        "features": 271,
        "labels": 19,
        "cardinality": 1.014,
    }  # as release 0.1.0 stored it
    own = {
        "instances": 50,
        "features": 9,
        "source_features": 4,
        "labels": 3,
        "cardinality": 1.5,
        "imbalance": 2,
    }
    notes = ["7 rows are copies. Give --duplicates split to part them."]
    results = make_results(
        datasets=["birds", {"name": "yeast", "path": "yeast.csv"}],
        methods=[{"name": "ours", "method": "mine:M", "cite": "mine2026"}, {"name": "k5", "method": "mlknn"}],
        record={"datasets": {"birds": birds, "yeast": own | {"notes": notes}}},
    )
    files = {name: content.decode() for name, content in make_report(results).files.items()}
    rows = [line.replace("|", " ").split() for line in files["tables/datasets.md"].splitlines()]
    assert ["birds", "audio", "645", "260", "19", "1.014", "0.053", "5.41"] in rows
    assert ["yeast", "–", "50", "4", "3", "1.500", "0.500", "2.00"] in rows
    assert "yeast: 7 rows are copies.\n" in files["tables/datasets.tex"]
    assert (
        r"We compare ours~\cite{mine2026} with k5~\cite{reliab:zhang2007} on 2 data sets: "
        r"birds~\cite{reliab:briggs2013} and yeast."
    ) in files["experiments.tex"]
    assert files["references.bib"].count("@") == 2 and "{Briggs} and others" in files["references.bib"]


def test_the_set_up_says_on_which_data_each_classifier_judges(make_results, no_figures):
    group = {"datasets": ["z"], "protocol": {"classifier": "br"}}
    results = make_results(
        task="multilabel-selection", datasets=["x", "y"], methods=["chi2"], groups={"wide": group}
    )
    lines = make_report(results).files["experiments.tex"].decode().splitlines()
    first, second = (line for line in lines if "selector ranks" in line)
    assert first.startswith("On x and y, a selector") and "ML-kNN is trained" in first
    assert second.startswith("On z, a selector") and "BR is trained" in second
