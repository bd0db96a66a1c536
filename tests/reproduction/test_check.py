import math

import pytest

from reliab_cli.datasets.catalogue.entries import find_entry
from reliab_cli.report.render.markdown import to_markdown
from reliab_cli.report.summary import summarise
from reliab_cli.reproduction.agreement import check_published
from reliab_cli.reproduction.claims import judge_claims
from reliab_cli.reproduction.deviations import Deviation, read_deviations
from reliab_cli.reproduction.paper_report import make_report
from reliab_cli.reproduction.published import PUBLISHED_DIR
from reliab_cli.reproduction.studies import ClassifierStudy
from reliab_cli.utils.errors import InputError


def check(results, *deviations):
    return check_published(results, summarise(results), [Deviation(cause="why", **d) for d in deviations])


def shown(reproduction):
    return " ".join(to_markdown(reproduction.tables).split())


def ecc_on_bibtex(amount):
    return lambda dataset, method, _: amount if (dataset, method) == ("bibtex", "ecc") else 0


def test_the_published_means_pass_their_own_check(paper_results, reliab, tmp_path):
    paper_results(folder=tmp_path)
    result = reliab("check", tmp_path)
    text = " ".join(result.stdout.split())
    assert result.exit_code == 0
    assert "Passed: 483 cells compared" in text
    assert "| Table IV | 100.0% (243/243) |" in text
    assert "level/ecc/ranking_loss | **not held, nor as published** | -0.03 | -0.03 |" in text
    assert "| One-error | 17 | 25.3600 | 25.3596 | 25.3596 | 2.5153 | 1.3546 |" in text
    assert "| One-error | 12 |" in text  # without rcv1


def test_claims_have_both_margins(paper_results):
    results = paper_results(lambda _, method, metric: 1 if (method, metric) == ("reliab", "coverage") else 0)
    claims = judge_claims(
        summarise(results), ClassifierStudy().published_cells(results.config), results.config.dataset_names
    )
    claims = {claim.name: claim for claim in claims}
    assert len(claims) == 4 + 6 + 6 * 4
    assert claims["best-rank/coverage"].ours < 0 < claims["best-rank/coverage"].published
    assert claims["level/ecc/ranking_loss"].published == pytest.approx(1.3546 - 1.382, abs=1e-3)
    assert claims["first/V"].published == pytest.approx(10, abs=0.1)  # the stated share, and the allowance
    assert "the claim beats/br/coverage does not hold" in check(results).new
    known = check(results, {"claim": ["*/coverage", "first*"], "protocol": "holdout"}, {"method": "reliab"})
    assert not known.new
    assert "not held, K1" in shown(known)


def test_claims_on_a_few_sets_are_shown_but_fail_nothing(paper_results):
    results = paper_results(lambda _, m, x: 1 if (m, x) == ("reliab", "coverage") else 0, datasets=["yeast"])
    reproduction = check(results, {"method": "reliab"})
    assert not reproduction.new
    assert "best-rank/coverage | **not held" in shown(reproduction)
    assert "beats/br/coverage | too few data sets" in shown(reproduction)


@pytest.mark.parametrize(("shift", "n_new"), [(0.03, 0), (-0.03, 0), (0.031, 6), (-0.06, 6)])
def test_the_tolerance_of_a_cell(paper_results, shift, n_new):
    reproduction = check(paper_results(ecc_on_bibtex(shift), datasets=["bibtex"]))
    assert len(reproduction.new) == n_new
    assert ("| ecc | bibtex | 0.060 | new |" in shown(reproduction)) == (shift == -0.06)


@pytest.mark.parametrize(
    ("deviation", "n_new"),
    [
        ({"protocol": "holdout", "method": "ecc", "dataset": ["corel5k", "bib*"]}, 0),
        ({"table": "V", "metric": "*_f1"}, 4),
        ({"protocol": "cv"}, 6),
        ({"gap": [0, 0.2]}, 0),
        ({"gap": [-0.2, 0.05]}, 6),
        ({"claim": "*"}, 6),
    ],
)
def test_a_known_deviation_covers_only_what_it_names(paper_results, deviation, n_new):
    reproduction = check(paper_results(ecc_on_bibtex(0.1), datasets=["bibtex"]), deviation)
    assert len(reproduction.new) == n_new
    assert (f"K1 ({6 - n_new} cells): why" in shown(reproduction)) == (n_new < 6)


def test_table_vii_stands_beside_ours(make_results):
    datasets = ["cal500", "emotions", "medical", "llog", "image", "scene"]
    results = make_results(
        lambda _, m, __: len(m) / 20,
        datasets=datasets,
        methods=["reliab", "reliab-nonreg"],
        convention="mulan",
    )
    assert "| Coverage | 6 | tie (0.210) | **win (0.031)** |" in shown(check(results))


def test_table_ii_judges_lp_only(make_results):
    sizes = [{"name": "mine", "instances": 1000, "labels": 5}, {"instances": 5000, "labels": 10}]
    results = make_results(lambda *_: 0.12, task="importance", datasets=sizes, methods=["lp", "non-lp"])
    reproduction = check(results)
    assert reproduction.new == ["lp on mine, kl: 0.120 against 0.073"]
    assert math.isnan(reproduction.cells.query("method == 'non-lp'")["tolerance"].max())


def test_the_slides_get_their_own_tolerance(make_results):
    methods = ["laplacian", "spec"]  # .5608 and .6416
    results = make_results(
        lambda *_: 0.595, task="multiview", datasets=["mfeat"], methods=methods, metrics=["acc"]
    )
    assert list(check(results).cells["off"]) == [False, False]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"datasets": ["mine"], "convention": "mulan"}, "the papers' names"),
        ({"convention": "scikit-learn"}, 'Set convention = "mulan"'),
        ({}, "follows 'skip-undefined'"),
    ],
)
def test_nothing_to_compare_fails(make_results, reliab, tmp_path, settings, said):
    make_results(folder=tmp_path, **{"datasets": ["yeast"], "methods": ["br"], **settings})
    result = reliab("check", tmp_path)
    assert result.exit_code == 1 and said in result.stderr


def test_the_shipped_deviations_load_and_a_misspelt_key_does_not(tmp_path):
    assert all(entry.cause for entry in read_deviations(PUBLISHED_DIR / "deviations.toml"))
    (tmp_path / "d.toml").write_text('format = 1\n[[deviation]]\ncause = "x"\nmethods = "br"\n')
    with pytest.raises(InputError, match="deviation 1 methods"):
        read_deviations(tmp_path / "d.toml")


def test_a_namesake_gets_no_published_figure_in_the_report_and_a_warning_in_the_check(
    paper_results, reliab, tmp_path
):
    hashes = {"yeast": {"hash": "0" * 64}, "scene": {"hash": find_entry("scene").fingerprints[0]}}
    results = paper_results(
        folder=tmp_path,
        datasets=list(hashes),
        metrics=["coverage"],
        convention="mulan",
        record={"datasets": hashes},
    )
    published = make_report(results).files["tables/published.md"].decode()
    assert "| scene" in published and "| yeast" not in published
    check = reliab("check", tmp_path)
    assert check.exit_code == 0 and "| yeast" in check.stdout
    assert "the arrays of yeast are not the catalogue's" in check.stderr


def test_the_papers_settings_are_put_in_words(make_results):
    fast = [{"name": name, "params": {"dtype": "float32", "max_iter": 100}} for name in ("br", "ecc")]
    methods = [*fast, {"name": "clr", "params": {"empty_pair_fault": True}}]
    text = make_report(make_results(datasets=["x"], methods=methods, metrics=["coverage"])).markdown
    assert "For BR and ECC: fitted in float32, capped at 100 iterations." in text
    assert "For CLR: MULAN's empty-pair fault is switched on" in text
