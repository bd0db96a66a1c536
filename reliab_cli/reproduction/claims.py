"""What the RELIAB paper says of its own tables, judged on our means and on its own."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from reliab_cli.metrics.metric_registry import METRICS, default_metrics
from reliab_cli.report.summary import spread_out
from reliab_cli.report.tables.text_table import Block, TextCell, TextTable, number
from reliab_cli.reproduction.deviations import Deviation, cause_number
from reliab_cli.stats.comparison import ranks_of
from reliab_cli.stats.significance import bonferroni_dunn_cd

ALPHA = 0.05
METHODS = ["reliab", "br", "clr", "ecc", "rakel"]
PAPER_METRICS = default_metrics("multilabel")

# The share of a table's cells, in per cent, in which RELIAB ranks first and in which it ranks second.
_PLACES = {"IV": (83.3, 11.1), "V": (68.7, 16.7)}
SHARE_ALLOWANCE = 10.0  # percentage points; fixed before any experiment was run
# The claims are about 17 data sets. That one fails on a handful is no news.
_ENOUGH_FOR_CLAIMS = 10
WITHOUT_RCV1 = "Without rcv1"
# The metrics on which RELIAB is not said to beat a rival.
_LEVEL = {
    "br": (),
    "clr": ("coverage", "ranking_loss"),
    "ecc": ("one_error", "coverage", "ranking_loss", "average_precision"),
    "rakel": ("macro_f1",),
}


@dataclass(frozen=True)
class Claim:
    """A claim holds where its margin is not negative. NaN: it cannot be judged."""

    name: str
    text: str
    ours: float
    published: float


def judge_claims(summary: pd.DataFrame, published: pd.DataFrame, datasets: Sequence[str]) -> list[Claim]:
    """Judge the claims on those of `datasets` on which we have all five methods."""
    ours = {metric: _ranks(summary, metric, datasets, "mean") for metric in PAPER_METRICS}
    theirs = {metric: _ranks(published, metric, ranks.index, "published") for metric, ranks in ours.items()}
    claims = list(_place_claims(ours, theirs, published))
    for metric, ranks in ours.items():
        if len(ranks):
            claims += _rank_claims(metric, ranks, theirs[metric])
    return claims


def _ranks(cells: pd.DataFrame, metric: str, datasets: Sequence[str], values: str) -> pd.DataFrame:
    return ranks_of(spread_out(cells, metric, datasets, METHODS, values), METRICS[metric].higher_is_better)


def _place_claims(
    ours: dict[str, pd.DataFrame], theirs: dict[str, pd.DataFrame], published: pd.DataFrame
) -> Iterator[Claim]:
    for table, (first, second) in _PLACES.items():
        datasets = published.loc[published["table"] == table, "dataset"]
        places = []
        for ranks in (pd.concat(ours.values()), pd.concat(theirs.values())):
            places.append(ranks[ranks.index.isin(datasets)].rank(axis=1, method="min")["reliab"])
        if places[0].empty:
            continue
        for name, worst, stated in (("first", 1, first), ("first-or-second", 2, first + second)):
            shares = [100 * (place <= worst).mean() for place in places]
            text = (
                f"RELIAB ranks {name.replace('-', ' ')} in {stated:.1f}% of Table {table} "
                f"(ours: {shares[0]:.1f}%)"
            )
            yield Claim(f"{name}/{table}", text, *(share - stated + SHARE_ALLOWANCE for share in shares))


def _rank_claims(metric: str, ours: pd.DataFrame, theirs: pd.DataFrame) -> Iterator[Claim]:
    cd = bonferroni_dunn_cd(len(ours), len(METHODS), ALPHA)
    if cd > len(METHODS) - 1:  # too few data sets for any gap to reach it
        cd = math.nan
    # Published means on fewer data sets than ours would not be a like comparison.
    both = ours.mean(), theirs.mean() * (1 if len(theirs) == len(ours) else math.nan)
    leads = [ranks.drop("reliab") - ranks["reliab"] for ranks in both]
    title = METRICS[metric].title
    yield Claim(f"best-rank/{metric}", f"{title}: best mean rank", *(lead.min() for lead in leads))
    for rival, level in _LEVEL.items():
        if metric in level:
            margins = (cd - abs(lead[rival]) for lead in leads)
            yield Claim(f"level/{rival}/{metric}", f"{title}: level with {rival}", *margins)
        else:
            yield Claim(
                f"beats/{rival}/{metric}", f"{title}: beats {rival}", *(lead[rival] - cd for lead in leads)
            )


def failed_claims(
    claims: list[Claim], cells: pd.DataFrame, deviations: Sequence[Deviation]
) -> dict[str, int]:
    """Map each claim that fails here, but not on the published means, to its cause's number or 0."""
    if cells["dataset"].nunique() < _ENOUGH_FOR_CLAIMS:
        return {}
    protocols = cells["protocol"].unique()
    return {
        claim.name: max(cause_number(deviations, {"claim": claim.name, "protocol": p}) for p in protocols)
        for claim in claims
        if claim.ours < 0 and not claim.published < 0
    }


def claim_tables(claims: dict[str, list[Claim]], failed: dict[str, int]) -> list[TextTable]:
    def row(claim: Claim, cause: int | None) -> list[TextCell | str]:
        verdict = "too few data sets" if math.isnan(claim.ours) else "held" if claim.ours >= 0 else "not held"
        if cause is not None:
            verdict += f", K{cause}" if cause else ", new"
        elif claim.ours < 0 and claim.published < 0:
            verdict += ", nor as published"
        margins = number(claim.ours, "+.2f"), number(claim.published, "+.2f")
        return [claim.text, claim.name, TextCell(verdict, bold=claim.ours < 0), *margins]

    blocks = [
        Block([row(c, None if heading == WITHOUT_RCV1 else failed.get(c.name)) for c in judged], heading)
        for heading, judged in claims.items()
        if judged
    ]
    notes = [
        "A claim holds where its margin is not negative. The second margin is that of the published means on "
        "the same data sets; our copy of Table IV lacks the micro-F1 of clr, ecc and rakel.",
        f"A share may fall {SHARE_ALLOWANCE:g} percentage points short of the stated one; its margin is "
        "what is left of that. Other margins are in mean ranks: the lead over the runner-up, or the distance "
        "from the Bonferroni-Dunn CD at α = 0.05.",
        f"Only a claim that fails over all data sets, {_ENOUGH_FOR_CLAIMS} or more, counts as a deviation.",
    ]
    header = ["Claim", "Name", "Verdict", "Our margin", "Published margin"]
    return [TextTable("published-claims", "The paper's claims", header, blocks, notes, 3)] if blocks else []
