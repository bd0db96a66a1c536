"""The classifiers as members of scikit-learn: its estimator checks, and its tools."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_multilabel_classification
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import check_estimator

from reliab_cli.estimators.multilabel.auto import reported_figures
from reliab_cli.estimators.multilabel.common.base import MultiLabelClassifier
from reliab_cli.methods.registry import method_names

ONE_TARGET = "It passes one column of classes, or expects one back. These estimators take a 0/1 matrix."
TWO_COLUMNS = (
    "It expects predict_proba to have a column for each class of one target, not one for each label."
)
OTHER_CODES = "It codes its two classes as 1 and 2, which is refused. It passes once they are 0 and 1."
EXCEPTIONS = {
    "check_classifiers_one_label": ONE_TARGET,
    "check_classifiers_classes": ONE_TARGET,
    "check_classifiers_train": ONE_TARGET,
    "check_decision_proba_consistency": ONE_TARGET,
    "check_classifier_not_supporting_multiclass": ONE_TARGET,
    "check_estimator_sparse_array": TWO_COLUMNS,
    "check_estimator_sparse_matrix": TWO_COLUMNS,
    "check_estimators_dtypes": OTHER_CODES,
    "check_classifier_data_not_an_array": OTHER_CODES,
    "check_fit2d_1feature": OTHER_CODES,
}
# These two are excused only where the estimator shows the reason.
OWN_THRESHOLD = {"check_classifier_multioutput": "It expects a threshold at probability 0.5 and score 0."}
CERTAIN = {
    "check_classifiers_multilabel_output_format_predict_proba": "It forbids a probability of exactly 0 or 1, "
    "which a unanimous vote gives."
}


@pytest.fixture(params=method_names("multilabel"))
def estimator(request, quick, monkeypatch):
    """These tests are of the interface, so few iterations and no nested figures will do."""
    monkeypatch.setattr(reported_figures, "_ENOUGH", 0)
    model = quick(request.param)
    cheaper = {"max_iter": 3, "max_steps": 1, "n_trees": 2, "n_chains": 1, "n_subsets": 2}
    return model.set_params(**{name: value for name, value in cheaper.items() if name in model.get_params()})


def excuses(estimator):
    X, Y = data()
    probabilities = clone(estimator).fit(X, np.column_stack([Y, np.ones(len(Y))])).predict_proba(X)
    has_own_threshold = type(estimator)._decide is not MultiLabelClassifier._decide
    return (
        EXCEPTIONS
        | (OWN_THRESHOLD if has_own_threshold else {})
        | (CERTAIN if np.isin(probabilities, (0, 1)).any() else {})
    )


def data(n_labels=3):
    return make_multilabel_classification(40, 5, n_classes=n_labels, n_labels=1, random_state=0)


@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(estimator, monkeypatch):
    outcomes = check_estimator(
        estimator, expected_failed_checks=excuses(estimator), on_fail=None, on_skip=None
    )
    assert {o["check_name"]: o["exception"] for o in outcomes if o["status"] == "failed"} == {}
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 40

    fit = type(estimator).fit
    monkeypatch.setattr(type(estimator), "fit", lambda self, X, y: fit(self, X, np.asarray(y) == 2))
    for name in (name for name, reason in EXCEPTIONS.items() if reason == OTHER_CODES):
        getattr(estimator_checks, name)(type(estimator).__name__, estimator)


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_array])
def test_sparse_input_gives_the_dense_answer(estimator, form):
    X, Y = data()
    expected = clone(estimator).fit(X, Y).predict_proba(X)
    np.testing.assert_allclose(estimator.fit(form(X), form(Y)).predict_proba(form(X)), expected, atol=1e-9)


@pytest.mark.parametrize("n_labels", [2, 3])
def test_pipeline_search_and_cross_validation(estimator, n_labels):
    X, Y = data(n_labels)
    pipeline, folds = make_pipeline(StandardScaler(), estimator), list(KFold(2).split(X))
    search = GridSearchCV(
        pipeline,
        {"standardscaler__with_mean": [True]},
        scoring=["f1_micro", "average_precision", "roc_auc"],
        refit="roc_auc",
        cv=folds,
        error_score="raise",
    ).fit(X, Y)
    train, test = folds[0]
    alone = clone(pipeline).fit(X[train], Y[train])
    scores, predicted = alone.predict_proba(X[test]), alone.predict(X[test])
    assert search.cv_results_["split0_test_f1_micro"] == f1_score(Y[test], predicted, average="micro")
    assert search.cv_results_["split0_test_average_precision"] == average_precision_score(Y[test], scores)
    assert search.cv_results_["split0_test_roc_auc"] == roc_auc_score(Y[test], scores)
    for method, expected in {"predict": predicted, "predict_proba": scores}.items():
        np.testing.assert_array_equal(
            cross_val_predict(pipeline, X, Y, cv=folds, method=method)[test], expected
        )
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(alone)).predict_proba(X[test]), scores)
