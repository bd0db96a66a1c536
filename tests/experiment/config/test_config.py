import click
import pytest

from reliab_cli.cli.params import param_option, parse_value
from reliab_cli.experiment.config.file import load_experiment, parse_config
from reliab_cli.experiment.plan import select
from reliab_cli.methods.registry import METHODS


def entry(method, **keys):
    return {"methods": [{"name": "m", "method": method, **keys}]}


SVM = {"method": "sklearn.svm:LinearSVC"}
TWO_CHAINS = {"g": {"datasets": ["yeast"], "params": {"m": {"n_chains": 2}}}}
MULTIVIEW = {"task": "multiview", "datasets": ["mfeat"], "protocol": {}}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sead": 1}, "unknown key: 'sead'. Did you mean 'seed'?"),
        ({"protocol": {"fold": 3}}, "protocol: unknown key: 'fold'. Did you mean 'folds'?"),
        ({"protocol": {"folds": 1}}, "protocol.folds: should be greater than or equal to 2, but is 1."),
        ({"protocol": {"kind": "holdot"}}, "Did you mean 'holdout'?"),
        ({"protocol": {"kind": "holdout", "folds": 2}}, "kind 'holdout' has no 'folds'"),
        ({"folds": 3}, "'folds' does not belong here. Put it in [protocol]."),
        ({"protocol": {"seed": 1}}, "protocol: the key 'seed' does not belong here. Put it above the first"),
        ({"methods": []}, "methods: must not be empty"),
        ({"seed": True}, "seed: should be a valid integer"),
        ({"methods": ["relaib"]}, "unknown method 'relaib'. Did you mean 'reliab'?"),
        ({"methods": ["br", "br"]}, "'br' is listed twice"),
        ({"methods": ["br", 3]}, "methods[2]: expected a table"),
        ({"methods": ["udfs"]}, "is a multi-view feature selector"),
        ({"datasets": ["emotion"]}, "Did you mean 'emotions'?"),
        ({"datasets": ["gone.arff"]}, "gone.arff"),
        ({"datasets": ["data\train.csv"]}, "in a path, write / for"),
        ({"datasets": [{"name": "a", "path": "a\0.csv"}]}, "control character"),
        ({"datasets": [{"name": "a", "path": ["a.csv", "views\b.csv"]}]}, "control character"),
        ({"datasets": [{"path": "a.csv", "test": "data\test.csv"}]}, "control character"),
        ({"methods": [{"name": "a", "scores": "out\new"}]}, "control character"),
        ({"datasets": []}, "no data set is given"),
        ({"control": "waek"}, "Did you mean 'weak'?"),
        ({"metrics": ["hamming"]}, "Did you mean 'hamming_loss'?"),
        ({"tests": {"post_hoc": "tukey"}}, "'nemenyi' or 'holm', but is 'tukey'"),
        ({"tests": {"pairs": [["weak", "stong"]]}}, "Did you mean 'strong'?"),
        ({"control": "weak", "tests": {"ranked": ["strong"]}}, "must be in tests.ranked"),
        ({"groups": {"g": {"datasets": ["yeast"], "params": {"waek": {}}}}}, "Did you mean 'weak'?"),
        ({"groups": {"g": {"datasets": ["yeast"], "params": {"weak": {"alfa": 1}}}}}, "mean 'alpha'?"),
        (entry("ecc", params={"chains": 3}), "no parameter 'chains'. Did you mean 'n_chains'?"),
        (entry("ecc", params={"n_chains": 0}), "'n_chains' parameter"),
        (entry("reliab", grid={"tau": [0.1, -1]}), "tau"),
        (entry("br", params={"estimator": {**SVM, "params": {"C": -1}}}), "'C' parameter of LinearSVC"),
        (entry("br", params={"estimator": {**SVM, "C": 1}}), "write the estimator as"),
        (entry("br", params={"estimator": SVM}, grid={"estimator__c": [1]}), "mean 'estimator__C'?"),
        (entry("br", params={"estimator": {"method": "sklearn.svm:SVR"}}), "SVR is a regressor"),
        (entry("br", params={"estimator": "sklearn.svm:SVC"}), '{ method = "sklearn.svm:SVC" }'),
        (entry("stand_ins:Rigde"), "Did you mean 'Ridge'?"),
        (entry("absent:Ridge"), "put absent.py beside the config"),
        (entry("../stand_ins:Ridge"), "must have the form module:Class"),
        (entry("stand_ins:Variance"), "is no classifier"),
        ({"tables": {"marks": True}}, 'Add per_dataset = "paired-t" to [tests]'),
        ({"tables": {"digit": 2}}, "Did you mean 'digits'?"),
        ({"tables": {"rope": 0.1}}, "Put it in [tests]."),
        ({"tables": {"label": "a b}"}}, "tables.label: may hold only letters"),
        ({"tests": {"per_dataset": "paired-t"}, "protocol": {"kind": "given"}}, "needs two or more splits"),
        ({**MULTIVIEW, "methods": ["spec"], "tests": {"per_dataset": "corrected-t"}}, 'Use "paired-t"'),
        ({**MULTIVIEW, "protocol": {"counts": [2], "ratios": [0.1]}}, "Keep one of them"),
        ({**MULTIVIEW, "noise": {"kind": "add", "levels": [1]}}, "'noise' is for the multilabel task only"),
        ({"noise": {"kind": "add", "levels": [0.5]}}, "must be a whole number"),
        ({"noise": {"kind": "flip", "levels": [20]}}, "must be under 1"),
        ({"noise": {"kind": "flipp", "levels": [0]}}, "Did you mean 'flip'?"),
        ({"tune_by": "micro_f"}, "Did you mean 'micro_f1'?"),
        ({"metrics": [{"name": "m", "function": "a:b"}]}, "metrics[1]: the key 'higher_is_better' is"),
        ({"groups": {"g": {"datasets": ["yeast"], "protocol": {"folds": 1}}}}, "groups.g.protocol.folds"),
        ({"methods": [{"name": "m", "rankings": "."}]}, "'rankings' is for the multiview task only"),
        (entry("ecc", sweep={"chains": [1]}), "Did you mean 'n_chains'?"),
        (entry("ecc", sweep={"n_chains": [2, 0]}), "'n_chains' parameter"),
        (entry("reliab", sweep={"tau": [1], "beta": [1], "alpha": [0]}), "one parameter (lines) or two"),
        ({**MULTIVIEW, **entry("udfs", grid={"gamma": [1]})}, "under the fair protocol"),
        ({**MULTIVIEW, **entry("udfs", params={"gamma": -1})}, "'gamma' parameter of UDFS"),
        ({**MULTIVIEW, **entry("spec", params={"n_selected": 5})}, "the protocol sets 'n_selected'"),
        (entry("ecc", params={"n_chains": 2}, grid={"n_chains": [3]}), "in both params and grid"),
        ({**entry("ecc", grid={"n_chains": [3]}), "groups": TWO_CHAINS}, "in both params and grid"),
        (
            {"task": "importance", "methods": ["lp"], "protocol": {"kind": "draws"}},
            "{ instances = 1000, labels = 5 }",
        ),
    ],
)
def test_a_fault_gets_one_line_before_anything_is_fitted_or_written(project, reliab, keys, message):
    result = reliab("run", "--config", project.config(**keys))
    assert result.exit_code == 2
    assert message in result.stderr and result.stderr.count("\n") == 1
    assert not project.log() and not project.out.exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed = 1\ntask = “multiview”".encode(), "line 2, column 8). Correct the line 'task = \\u201c"),
        ("seed = 1".encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_unreadable_configs(project, reliab, text, message):
    (project.folder / "bad.toml").write_bytes(text)
    result = reliab("run", "--config", "bad.toml")
    assert result.exit_code == 2 and message in result.stderr


def test_a_config_saved_on_windows_is_the_same(project):
    path = project.config()
    clean = load_experiment(path).config
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_experiment(path).config == clean


@pytest.mark.parametrize("name", ["quickstart", "quickstart.toml", "configs/quickstart.toml"])
def test_a_shipped_config_is_found_from_any_folder(project, name):
    experiment = load_experiment(name)
    assert (experiment.name, experiment.config.dataset_names) == (
        "quickstart",
        ["emotions", "yeast", "medical"],
    )


def test_groups_inherit_and_override(project):
    groups = {
        "large": {
            "datasets": ["bibtex"],
            "protocol": {"folds": 5},
            "methods": ["strong"],
            "params": {"strong": {"noise": 0}},
        },
        "pair": {"datasets": ["birds"], "protocol": {"kind": "given"}},
    }
    config = load_experiment(project.config(groups=groups, protocol={"stratify": True})).config
    main, large, pair = config.resolved_groups()
    assert [group.protocol.model_dump() for group in (main, large, pair)] == [
        {"kind": "cv", "folds": 10, "repeats": 1, "stratify": True},
        {"kind": "cv", "folds": 5, "repeats": 1, "stratify": True},
        {"kind": "given", "repeats": 1},
    ]
    assert [method.params for method in large.methods] == [{"alpha": 50, "noise": 0}]
    assert [method.params for method in pair.methods] == [{}, {"alpha": 50}]
    (only,) = select(config, ["weak", "bibtex", "birds"])
    assert (only.name, [method.name for method in only.methods]) == ("pair", ["weak"])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3", 3),
        (".5", 0.5),
        ("1e-2", 0.01),
        ("True", True),
        ("None", None),
        ("knn", "knn"),
        ("[1, 2]", [1, 2]),
    ],
)
def test_param_values(text, value):
    assert parse_value(text) == value and type(parse_value(text)) is type(value)


def test_the_param_option():
    command = click.command()(param_option(lambda params: params))
    assert command(["--param", "a=1", "--param", "b = x=y"], standalone_mode=False) == {"a": 1, "b": "x=y"}
    with pytest.raises(click.BadParameter, match="NAME=VALUE"):
        command(["--param", "a"], standalone_mode=False)


def test_methods_lists_every_method_and_shows_defaults_on_request(reliab):
    listing = reliab("methods").stdout
    assert all(f"\n  {name} " in listing for name in METHODS)
    assert "default=30" not in listing and "default=30" in reliab("methods", "ecc").stdout


def test_keywords_and_built_in_methods_may_be_in_any_case():
    table = {"task": "MultiLabel", "datasets": ["yeast"], "methods": ["RAkEL"], "protocol": {"kind": "CV"}}
    config = load_experiment(table).config
    assert (config.task, config.protocol.kind) == ("multilabel", "cv")
    assert (config.methods[0].name, config.methods[0].method) == ("RAkEL", "rakel")


PAIR, PLAIN = {"path": "pair.csv", "test": "pair-test.csv"}, "emotions"


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"datasets": [PAIR]}, {"pair": ("given", 1)}),
        ({"datasets": [PAIR], "protocol": {"repeats": 3}}, {"pair": ("given", 3)}),
        ({"datasets": [PAIR], "protocol": {"kind": "cv"}}, {"pair": ("cv", 10)}),
        ({"datasets": [PAIR], "protocol": {"folds": 3}}, {"pair": ("cv", 3)}),
        ({"datasets": [PAIR, PLAIN]}, {"pair": ("given", 1), PLAIN: ("cv", 10)}),
        ({"groups": {"g": {"datasets": [PAIR, PLAIN]}}}, {"pair": ("given", 1), PLAIN: ("cv", 10)}),
        (
            {"datasets": [PAIR], "protocol": {"repeats": 2}, "groups": {"g": {"datasets": [PLAIN]}}},
            {"pair": ("given", 2), PLAIN: ("cv", 20)},
        ),
        ({"groups": {"g": {"datasets": [PAIR], "protocol": {"folds": 4}}}}, {"pair": ("cv", 4)}),
        ({"suite": "standard", "datasets": [PAIR, PLAIN]}, {"pair": ("given", 1), PLAIN: ("cv", 5)}),
    ],
)
def test_a_test_file_is_the_test_set_unless_the_protocol_says_otherwise(keys, expected):
    config = load_experiment({"methods": ["br"], **keys}).config
    for each in (config, parse_config(config.model_dump(exclude_none=True), "stored")):
        groups = each.resolved_groups()
        assert {
            d.name: (g.protocol.kind, g.protocol.n_splits) for g in groups for d in g.datasets
        } == expected


def test_a_stored_config_that_pooled_its_test_file_keeps_its_meaning():
    stored = {"methods": ["br"], "protocol": {"kind": "cv"}, "groups": {"g": {"datasets": [PAIR]}}}
    assert parse_config(stored, "stored").resolved_groups()[0].protocol.kind == "cv"


def test_min_label_count_is_the_one_option_of_reading_that_reaches_the_catalogue():
    experiment = load_experiment({"methods": ["br"], "datasets": [PLAIN]})
    (dataset,) = experiment.with_reading_defaults(min_label_count=5, id="name").config.datasets
    assert (dataset.min_label_count, dataset.id) == (5, None)
