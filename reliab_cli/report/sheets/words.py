"""What the headings and cells of other people's score tables mean."""

import re
from collections.abc import Sequence
from enum import Enum

from reliab_cli.metrics.registry import METRICS, METRICS_AT_K, find_metric


class Role(Enum):
    """The keys of a score."""

    DATASET = "dataset"
    METHOD = "method"
    METRIC = "metric"
    SPLIT = "split"


_SPLIT = (
    "repeat|rep|repetition|replicate|replication|(?:cv)?fold|run|(?:random)?seed|randomstate|split|iteration"
    "|iter|trial|resample"
)
_HEADINGS = {
    role: re.compile(f"(?:{names})s?(?:name|id|no|nr|number|num|index|idx)?")
    for role, names in {
        Role.DATASET: "dataset|data|set|ds|benchmark|problem|corpus|database",
        Role.METHOD: "method|algorithm|algo|alg|classifier|clf|regressor|estimator|model|learner|approach|"
        "approache|technique|framework|system|solver|selector",
        Role.METRIC: "metric|measure",
        Role.SPLIT: _SPLIT,
    }.items()
}
_NUMBERED_SPLIT = re.compile(rf"(?:{_SPLIT}|cv)\d+(?:testscore)?")
_VALUE = re.compile("mean|value|score|result|performance")
_SPREAD = {"std", "sd", "stdev", "stddev", "stderr", "se", "sem", "ci", "var", "variance"}
_COUNTS = re.compile(
    r"|id|index|no|nr|n|unnamed\d+|year|size"
    r"|(?:n|no|num|number)?(?:of)?(?:instances|samples|examples|rows|features|attributes|labels|classes)"
)
_AVERAGE = re.compile(r"total|(?:average|avg|ave|mean)(?:ranks?|ranking)?|ranks?")
_TALLY = re.compile(
    r"(?:average|avg|mean)(?:score|accuracy|acc|error)|median|overall|sum|std|pvalue|wtl|wdl"
    r"|(?:total|no|num)?(?:wins?|best)(?:(?:ties?|draws?)?loss(?:es)?)?"
)

_LOWER = re.compile(
    r"(?:log|hamming|rank|ranking|h)?loss(?:es)?|err|errors?|(?:run|fit|train|test|cpu|wall)?times?|sec(?:ond)?s?"
    r"|ms|minutes|hours|duration|elapsed|latency|memory|costs?|regret|distance|divergence|deviance|entropy"
    r"|[nr]{0,2}msl?e|mae|mase|s?mape|nll|brier|perplexity|ppl|[wce]er|f[pn]r|ece|fid|ranks?|misclassification"
)
_HIGHER = re.compile(
    r"acc|accuracy|accuracies|au(?:ro|pr)?c|roc|f1|fscore|fmeasure|precision|recall|sensitivity|specificity|r2|m?ap"
    r"|ndcg|mrr|reciprocal|kappa|mcc|jaccard|m?iou|dice|bleu|rouge|reward|gain|reduction|speedup|throughput"
)

# Words that are run together, as in "testerror" and "RMSEtest". "Lossless" and "terror" say nothing.
_QUALIFIERS = (
    r"(?:train(?:ing)?|test(?:ing)?|val(?:id|idation)?|eval|cv|oob|mean|avg|total|abs(?:olute)?|squared|rel|zero"
    r"|one|top|class(?:ification)?|predict(?:ion)?|inference|exec(?:ution)?|elapsed|comp(?:ute)?|rates?|pct|\d)*"
)
_QUALIFIED = {
    higher: re.compile(f"{_QUALIFIERS}(?:{known.pattern}){_QUALIFIERS}")
    for higher, known in ((False, _LOWER), (True, _HIGHER))
}

_MARKS = r"[\s*_†‡•●○◦↑↓]*"
_DRESSED_SCORE = re.compile(
    rf"{_MARKS}([-+−]?[\d.,]+(?:[eE][-+]?\d+)?)\s*%?{_MARKS}"
    rf"(?:(?:±|\+/?-).*|(?:[(\[][^()\[\]]*[)\]]{_MARKS})*)"
)
_NO_SCORE = re.compile(
    r"[-–—]+|n\.a\.|none|oom|oot|dnf|timeout|(?:failed|missing|stale|undefined|not available)\b.*", re.I
)


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).casefold())


def named_role(heading: str) -> Role | None:
    """The key that a heading names. Of a corner such as "Method \\ Data set", the rows' key comes first."""
    name = plain(re.split(r"[\\/]", heading)[0])
    return next((role for role, pattern in _HEADINGS.items() if pattern.fullmatch(name)), None)


def names_value(heading: str) -> bool:
    return bool(_VALUE.fullmatch(plain(heading)))


def names_count(heading: str) -> bool:
    """A row number, or a size of the data set."""
    return bool(_COUNTS.fullmatch(plain(heading))) and (bool(plain(heading)) or heading in {"", "#"})


def names_spread(heading: str, headings: Sequence[str]) -> bool:
    """Such as "std", or "accuracy_sd" beside "accuracy" or "accuracy_mean"."""
    words = set(_words(heading))
    of = words - _SPREAD
    others = (set(_words(other)) - {"mean", "avg"} for other in headings if other != heading)
    return of != words and (plain(heading) in {"std", "sd", "stdev", "stddev"} or of in others)


def names_summary(name: str, among_datasets: bool) -> bool:
    """Fewer words count among methods, where "median" may be a baseline."""
    return bool(_AVERAGE.fullmatch(plain(name)) or (among_datasets and _TALLY.fullmatch(plain(name))))


def name_splits(headings: Sequence[str]) -> bool:
    return all(_NUMBERED_SPLIT.fullmatch(plain(heading)) for heading in headings)


def names_metric(heading: str) -> bool:
    return bool(find_metric(known_metric(heading)) or directions_in(heading) or names_value(heading))


def names_only_metric(heading: str) -> bool:
    """True of "test accuracy", but not of "svm_accuracy", which may name a method."""
    rest = set(_words(heading)) - {
        "test",
        "train",
        "val",
        "mean",
        "macro",
        "micro",
        "score",
        "log",
        "fit",
        "s",
    }
    all_known = all(_LOWER.fullmatch(word) or _HIGHER.fullmatch(word) for word in rest)
    return bool(find_metric(known_metric(heading)) or (rest and all_known))


def known_metric(name: str) -> str:
    """Our name for a metric spelt like "One-error", "Macro F1" or "nDCG@5"; any other name as it is."""
    for metric in METRICS.values():
        if plain(name) in (plain(metric.name), plain(metric.title)):
            return metric.name
    for family in METRICS_AT_K:
        if match := re.fullmatch(rf"{plain(family.title)[:-1]}(?:at)?([1-9]\d*)", plain(name)):
            return family.name.removesuffix("K") + match[1]
    return name


def directions_in(name: str) -> set[bool]:
    """What a name says of whether higher is better: nothing, one thing, or both."""
    words = _words(re.sub(r"(?i)rank[-_@ ]?(?=\d)", "accuracy ", name))  # Rank-1 is a share of hits
    if arrows := {arrow == "↑" for arrow in "↑↓" if arrow in name}:
        return arrows
    found = {higher for higher, known in _QUALIFIED.items() if any(map(known.fullmatch, words))}
    return {True} if found and "neg" in words else found  # scikit-learn's neg_log_loss


def bare_score(cell: str) -> str:
    """The number in **0.81** ± 0.02, 81.2% or 0.81 (3)●. A dash, or a word for a failed run, is empty."""
    if match := _DRESSED_SCORE.fullmatch(cell):
        return match[1]
    return "" if _NO_SCORE.fullmatch(cell) else re.sub(r"∞.*", "inf", cell)
