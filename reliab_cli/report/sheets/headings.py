"""What the headings and cells of other people's score tables mean."""

import re
from collections.abc import Sequence
from enum import Enum

from reliab_cli.metrics.metric_registry import METRICS, METRICS_AT_K, find_metric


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
    r"|misclassifications|mistakes|residuals?|latencies|durations|distances|rmsd|rms|sse|medae|wape|crps|[ab]ic|kld?"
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

_STATED = re.compile(r"\b(higher|larger|more|lower|smaller|less) (?:\w+ )?(?:is |are |the )?better")
_FILLER = re.compile(rf"{_QUALIFIERS}|results?|scores?|values?|table|final|all|log|root|average|v\d+|in|s")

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
    """Find the key that a heading names. In a corner such as "Method / Data set", the first counts."""
    name = plain(re.split(r"[\\/]", heading)[0])
    return next((role for role, pattern in _HEADINGS.items() if pattern.fullmatch(name)), None)


def names_value(heading: str) -> bool:
    return bool(_VALUE.fullmatch(plain(heading)))


def names_count(heading: str) -> bool:
    """Tell whether a heading names a row number, or a size of the data set."""
    return bool(_COUNTS.fullmatch(plain(heading))) and (bool(plain(heading)) or heading in {"", "#"})


def names_spread(heading: str, headings: Sequence[str]) -> bool:
    """Tell whether a heading names a deviation, as "std" does, or "accuracy_sd" beside "accuracy"."""
    words = set(_words(heading))
    of = words - _SPREAD
    others = (set(_words(other)) - {"mean", "avg"} for other in headings if other != heading)
    return of != words and (plain(heading) in {"std", "sd", "stdev", "stddev"} or of in others)


def names_summary(name: str, among_datasets: bool) -> bool:
    """Tell whether a name is that of a summary row or column. Among methods, "median" may be a baseline."""
    return bool(_AVERAGE.fullmatch(plain(name)) or (among_datasets and _TALLY.fullmatch(plain(name))))


def name_splits(headings: Sequence[str]) -> bool:
    return all(_NUMBERED_SPLIT.fullmatch(plain(heading)) for heading in headings)


def names_metric(heading: str) -> bool:
    return bool(find_metric(known_metric(heading)) or directions_in(heading) or names_value(heading))


def names_only_metric(heading: str) -> bool:
    """Tell whether a heading names a metric and nothing else: "test accuracy", but not "svm_accuracy"."""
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
    """Translate a spelling such as "One-error" or "nDCG@5" to our metric's name. Other names stay."""
    for metric in METRICS.values():
        if plain(name) in (plain(metric.name), plain(metric.title)):
            return metric.name
    for family in METRICS_AT_K:
        if match := re.fullmatch(rf"{plain(family.title)[:-1]}(?:at)?([1-9]\d*)", plain(name)):
            return family.name.removesuffix("K") + match[1]
    return name


def directions_in(name: str) -> set[bool]:
    """Find what a name says of whether higher is better: nothing, one thing, or both."""
    if stated := _stated_directions(name):
        return stated
    if metric := find_metric(known_metric(name)):
        return {metric.higher_is_better}
    words = _words(re.sub(r"(?i)rank[-_@ ]?(?=\d)", "accuracy ", name))  # Rank-1 is a share of hits
    found = {higher for higher, known in _QUALIFIED.items() if any(map(known.fullmatch, words))}
    return {True} if found and "neg" in words else found  # scikit-learn's neg_log_loss


def _stated_directions(text: str) -> set[bool]:
    """Find arrows, and phrases such as "lower is better"."""
    phrases = _STATED.findall(" ".join(_words(text)))
    return {word in ("higher", "larger", "more") for word in phrases} | {a == "↑" for a in "↑↓" if a in text}


def caption_directions(text: str) -> set[bool]:
    """Find the directions that any word of a title or a file's name hints at."""
    hints = {False} if "hamming" in _words(text) else set()
    metrics = filter(None, (find_metric(known_metric(word)) for word in _words(text)))
    return _stated_directions(text) or directions_in(text) | hints | {m.higher_is_better for m in metrics}


def states_direction(text: str) -> bool:
    """Tell whether a title or a file's name gives the direction outright, or holds only a metric's name."""
    words = [word for word in _words(text) if not _FILLER.fullmatch(word)]
    names_metric = find_metric(known_metric(" ".join(words))) or all(map(directions_in, words))
    return bool(_stated_directions(text) or (words and names_metric))


def bare_score(cell: str) -> str:
    """Extract the number from **0.81** ± 0.02, 81.2% or 0.81 (3)●. A dash or "failed" gives nothing."""
    if match := _DRESSED_SCORE.fullmatch(cell):
        return match[1]
    return "" if _NO_SCORE.fullmatch(cell) else re.sub(r"∞.*", "inf", cell)
