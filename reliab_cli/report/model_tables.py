"""The tables and verdicts of a model's quality, which the terminal and the page both show."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reliab_cli.metrics.metric_registry import TOP_OF_RANKING
from reliab_cli.pipeline.model_card import LabelFigures, Quality, Rival
from reliab_cli.pipeline.quality import TITLES
from reliab_cli.utils.shortlist import MANY_LABELS
from reliab_cli.utils.wording import counted, listed

_SHOWN = ("micro_f1", "macro_f1", "micro_precision", "micro_recall", "average_precision", "subset_accuracy")
_SHOWN_SINGLE_LABEL = ("accuracy", "macro_f1", "average_precision")
_SHOWN_MANY_LABELS = (*TOP_OF_RANKING, "micro_f1", "macro_f1", "micro_precision", "micro_recall")
_HARDLY_FOUND = 0.1  # a recall below this
_TOO_FEW_ROWS, _FEW_ROWS = 5, 20
_MOST_NAMED = 10
_MOST_LABELS = 20  # that a table or a verdict lists, out of thousands


class PlainTable(NamedTuple):
    """Headings and rows of text. The first `n_text` columns are set flush left, and the others right."""

    headings: list[str]
    rows: list[list[str]]
    n_text: int = 1


def figure(value: float | None, sign: str = "") -> str:
    return "-" if value is None else f"{value:{sign}.3f}"


def overall_table(quality: Quality) -> PlainTable:
    baseline = quality["baseline"]["metrics"]
    rows = [
        [
            TITLES[name],
            figure(quality["metrics"][name]),
            _span(quality["intervals"][name]),
            figure(baseline[name]),
        ]
        for name in _shown(quality)
    ]
    return PlainTable(["Metric", "Value", "95% interval", "Baseline"], rows)


def comparison_table(quality: Quality) -> PlainTable:
    other = quality["against"]
    rows = [
        [
            TITLES[name],
            figure(quality["metrics"][name]),
            figure(other["metrics"][name]),
            figure(other["differences"][name], "+"),
            _span(other["difference_intervals"][name], "+"),
        ]
        for name in _shown(quality)
    ]
    return PlainTable(["Metric", "This model", "The other", "Difference", "95% interval"], rows)


def label_table(quality: Quality) -> PlainTable:
    labels = _listed_labels(quality)
    rows = [
        [name, str(each["support"]), figure(each["precision"]), figure(each["recall"]), figure(each["f1"])]
        for _, name, each in (labels[:_MOST_LABELS] if len(labels) > MANY_LABELS else labels)
    ]
    return PlainTable(["Label", "Rows", "Precision", "Recall", "F1"], rows)


def confusion_table(quality: Quality, most: int) -> PlainTable:
    rows = [[each["true"], each["predicted"], str(each["rows"])] for each in quality["confusions"][:most]]
    return PlainTable(["True label", "Taken for", "Rows"], rows, n_text=2)


def baseline_verdict(quality: Quality) -> str:
    """Say what the baseline predicts, and whether the model beats it."""
    labels = quality["baseline"]["name"].split(";")
    more = [f"{len(labels) - _MOST_NAMED} more"] * (len(labels) > _MOST_NAMED)
    verdict = {
        "better": "The model is better",
        "worse": "The model is WORSE",
        "unclear": "The model is NOT clearly better",
        "unknown": "The rows or groups are too few to tell whether the model is better",
    }[_standing(quality, quality["baseline"])]
    return f"{verdict} than the baseline, which always predicts {listed([*labels[:_MOST_NAMED], *more])}."


def comparison_verdict(quality: Quality) -> str:
    name, metric = quality["against"]["name"], TITLES[_shown(quality)[0]]
    return {
        "better": f"By {metric}, this model is better than {name}.",
        "worse": f"By {metric}, this model is worse than {name}.",
        "unclear": f"By {metric}, these rows show no clear difference from {name}.",
        "unknown": f"The rows or groups are too few to tell this model from {name}.",
    }[_standing(quality, quality["against"])]


def label_verdicts(quality: Quality, training_counts: Sequence[int] | None = None) -> Iterator[str]:
    """Name the labels that are too rare to learn, and the others that the model hardly ever finds."""
    rare, missed = [], []
    for at, name, each in _listed_labels(quality):
        recall = each["recall"]
        if training_counts and training_counts[at] < (_FEW_ROWS if recall == 0 else _TOO_FEW_ROWS):
            rare.append(f"{name} ({counted(training_counts[at], 'row')})")
        elif recall is not None and recall < _HARDLY_FOUND and each["support"] >= _TOO_FEW_ROWS:
            missed.append(f"{name} ({counted(each['support'], 'row')}, recall {recall:.2f})")
    if (n_labels := len(quality["labels"])) > MANY_LABELS:
        yield f"These are the commonest of {n_labels} labels. With --json, 'info' and 'evaluate' list all."
        for names in (rare, missed):
            names[_MOST_LABELS:] = [f"and {len(names) - _MOST_LABELS} more"] * (len(names) > _MOST_LABELS)
    if missed:
        yield f"Never or hardly ever found: {', '.join(missed)}."
    if rare:
        yield f"Too rare to learn: {', '.join(rare)}. Add rows, or leave them out with --min-label-count."


def _listed_labels(quality: Quality) -> list[tuple[int, str, LabelFigures]]:
    """List the labels with their positions. Of thousands, the commonest come first."""
    labels = [(at, name, figures) for at, (name, figures) in enumerate(quality["labels"].items())]
    return sorted(labels, key=lambda label: -label[2]["support"]) if len(labels) > MANY_LABELS else labels


def _shown(quality: Quality) -> tuple[str, ...]:
    """List the metrics of the tables. The first decides the verdicts."""
    if _SHOWN_MANY_LABELS[0] in quality["metrics"]:
        return _SHOWN_MANY_LABELS
    return _SHOWN_SINGLE_LABEL if "accuracy" in quality["metrics"] else _SHOWN


def _standing(quality: Quality, rival: Rival) -> str:
    if (span := rival["difference_intervals"][_shown(quality)[0]]) is None:
        return "unknown"
    return "better" if span[0] > 0 else "worse" if span[1] < 0 else "unclear"


def _span(interval: tuple[float, float] | None, sign: str = "") -> str:
    return "-" if interval is None else " to ".join(figure(end, sign) for end in interval)
