"""The list of known deviations against the committed scores: its causes hold, and it excuses no more."""

from functools import cache
from pathlib import Path

import pandas as pd
import pytest

from reliab_cli.experiment.store.results import read_results
from reliab_cli.report.summary import CELL, summarise
from reliab_cli.reproduction.agreement import check_published
from reliab_cli.reproduction.deviations import cause_number, read_deviations
from reliab_cli.reproduction.published import PUBLISHED_DIR, read_published
from reliab_cli.reproduction.studies import study_of

RESULTS = Path(__file__).resolve().parents[2] / "results"
DEVIATIONS = read_deviations(PUBLISHED_DIR / "deviations.toml")


@cache
def stored(name):
    results = read_results(RESULTS / name)
    return results, summarise(results)


@cache
def cells(name):
    results, summary = stored(name)
    return study_of(results.config).side_by_side(results.config, summary)


def test_each_entry_for_cells_is_needed_and_reaches_little_further_than_they_do():
    names = [path.parent.name for path in RESULTS.glob("*/run.json")]
    off = [cell for name in names for cell in cells(name).to_dict("records") if cell["off"]]
    gaps = pd.DataFrame({"cause": cause_number(DEVIATIONS, cell), "gap": cell["gap"]} for cell in off)
    for number, entry in enumerate(DEVIATIONS, start=1):
        if entry.claim is None:
            seen = gaps.loc[gaps["cause"] == number, "gap"]
            assert len(seen) and entry.gap, f"K{number} covers no cell, or any gap"
            low, high = min(seen.min(), 0), max(seen.max(), 0)
            assert 1.1 * low - 0.06 <= entry.gap[0] and entry.gap[1] <= 1.1 * high + 0.06, f"K{number}"


@pytest.mark.parametrize("name", ["multilabel-cv", "multilabel-halves"])
@pytest.mark.parametrize("method", ["reliab", "br", "clr", "ecc", "rakel"])
def test_a_method_that_got_worse_is_not_excused(name, method):
    results, summary = stored(name)
    worse = summary["mean"].mask(
        (summary["method"] == method) & (summary["metric"] == "average_precision"), summary["mean"] - 0.1
    )
    found = study_of(results.config).side_by_side(results.config, summary.assign(mean=worse))
    spoilt = found.query("method == @method and metric == 'average_precision'").to_dict("records")
    assert sum(cell["off"] and not cause_number(DEVIATIONS, cell) for cell in spoilt) > len(spoilt) / 3


@pytest.mark.parametrize(
    ("dataset", "method", "remedy"),
    [
        ("corel5k", "ecc", "ecc-one-chain"),
        ("bibtex", "ecc", "ecc-one-chain"),
        ("slashdot", "reliab", "reliab-no-intercept"),
    ],
)
def test_removing_a_stated_cause_closes_most_of_the_gap(dataset, method, remedy):
    published = read_published("multilabel").set_index(CELL)["mean"].sort_index()[dataset, method]

    def gap(name, ours):
        return (stored(name)[1].set_index(CELL)["mean"][dataset, ours] - published).abs().mean()

    assert gap("causes", remedy) < gap("multilabel-halves", method) / 2


def test_swapped_methods_break_the_papers_claims():
    results, summary = stored("multilabel-halves")
    swapped = summary.replace({"method": {"reliab": "br", "br": "reliab"}})
    assert "the claim beats/br/average_precision does not hold" in check_published(results, swapped).new
