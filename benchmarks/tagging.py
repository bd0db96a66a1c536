"""`predict --precision`, `predict --explain` and `review` on real text, the last beside cleanlab."""

import re
import warnings
from pathlib import Path

import click
import numpy as np
import pandas as pd
from measuring import show, timed

from reliab_cli import fit_model, load_dataset, load_model
from reliab_cli.methods.spec import build_estimator
from reliab_cli.pipeline.label_errors import doubtful_labels
from reliab_cli.pipeline.training import Trainer

READING = {"labels": "tags", "text": "text", "id": "id", "tag_separator": ";"}
PRECISIONS = (0.8, 0.9, 0.95)
N_ROWS, N_SWAPPED, N_EXPLAINED = 2000, 100, 50


def read_sets(folder, names, is_mixed):
    """Yield each set's name, a sample of its training rows, and its test rows."""
    paths = {path.parent.name: (path, path.with_name("test.csv")) for path in folder.glob("*/train.csv")}
    paths["goemotions"] = folder / "goemotions-train.csv", folder / "goemotions-test.csv"
    for name in names or sorted(paths):
        train, test = (pd.read_csv(path, dtype=str, na_filter=False) for path in paths[name])
        train.columns = test.columns = ["id", "text", "tags"]
        if is_mixed:
            both = pd.concat([train, test]).sample(frac=1, random_state=0)
            train, test = both[: len(train)], both[len(train) :]
        yield name, train.sample(min(N_ROWS, len(train)), random_state=0, ignore_index=True), test


def precision_cells(model, test):
    for wanted in PRECISIONS:
        found = model.evaluate(test, precision=wanted)
        precision, recall = (found["metrics"][name] for name in ("micro_precision", "micro_recall"))
        n_true = sum(label["support"] for label in found["labels"].values())
        yield f"{precision:.3f} ({round(recall * n_true / precision)})" if precision else "not reached"


def explanation_cells(model, test):
    """Measure how far the best label's score falls without the first word named, and without a random one."""
    texts, random = test["text"].sample(N_EXPLAINED, random_state=0).tolist(), np.random.default_rng(0)
    seconds, answer = timed(lambda: model.predict(texts, top_k=1, explain=True, tags=True))
    columns = [answer.columns.get_loc(f"{label}_score") for label in answer["tags"]]
    explained = zip(answer["tags"], answer["explanation"], strict=True)
    named = [text.removeprefix(f"{label}: ").split(", ")[0] for label, text in explained]
    by_chance = []
    for text, word in zip(texts, named, strict=True):
        # Where words have no spaces between them, a stretch of equal length stands in for one.
        stretches = [text[at : at + len(word)] for at in range(len(text))]
        is_unspaced = text.count(" ") < len(text) / 20
        by_chance.append(random.choice(stretches if is_unspaced else re.findall(r"\S+", text)))

    def mean_score(changed):
        return model.predict(changed).to_numpy()[np.arange(len(texts)), columns].mean()

    before = mean_score(texts)
    for words in (named, by_chance):
        yield f"{before - mean_score(list(map(without, texts, words))):.3f}"
    yield f"{1000 * seconds / len(texts):.0f}"


def without(text, word):
    whole = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", " ", text, flags=re.IGNORECASE)
    return text.replace(word, " ") if whole == text else whole


def with_swapped_tags(train):
    """Replace one tag by another that the row lacks, in some rows. Return the table and those rows."""
    random, tags = np.random.default_rng(0), [set(cell.split(";")) - {""} for cell in train["tags"]]
    names = set().union(*tags)
    eligible = [row for row, own in enumerate(tags) if own and own != names]
    rows = random.choice(eligible, N_SWAPPED, replace=False)
    for row in rows:
        tags[row] ^= {random.choice(sorted(tags[row])), random.choice(sorted(names - tags[row]))}
    return train.assign(tags=[";".join(sorted(own)) for own in tags]), rows


def review_cells(train, method):
    from cleanlab.multilabel_classification.rank import get_label_quality_scores
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import KFold, cross_val_predict
    from sklearn.multiclass import OneVsRestClassifier

    noisy, swapped = with_swapped_tags(train)
    data = load_dataset(noisy, **READING)
    trainer = Trainer(method, lambda offered, setting: build_estimator(method, {}, offered), 0)
    scored = trainer.held_out_scores(data, None, warnings.warn)
    ours = pd.Index(data.ids).get_indexer(doubtful_labels(scored, data)[0]["id"].unique())
    words = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 4), min_df=3, sublinear_tf=True)
    linear = OneVsRestClassifier(LogisticRegression(C=10, solver="liblinear", dual=True))
    folds, X = KFold(5, shuffle=True, random_state=0), words.fit_transform(noisy["text"])
    usual = cross_val_predict(linear, X, data.Y, cv=folds, method="predict_proba")
    labels = [np.flatnonzero(row).tolist() for row in data.Y]
    theirs = [np.argsort(get_label_quality_scores(labels, scores)) for scores in (scored.scores, usual)]
    return [str(np.isin(ranking[:N_SWAPPED], swapped).sum()) for ranking in (ours, *theirs)]


@click.command(help=f"{__doc__} FOLDER holds NAME/train.csv and NAME/test.csv, and goemotions-*.csv.")
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.argument("names", nargs=-1)
@click.option("-m", "--method", default="auto")
@click.option("--part", "parts", type=click.Choice(["precision", "explain", "review"]), multiple=True)
@click.option("--models", type=click.Path(path_type=Path), help="A folder in which to keep the models.")
@click.option("--mixed", is_flag=True, help="Deal the rows of both files anew, so that they are alike.")
def main(folder, names, method, parts, models, mixed):
    warnings.simplefilter("ignore")
    tables = {part: [] for part in parts or ("precision", "explain", "review")}
    for name, train, test in read_sets(folder, names, mixed):
        if tables.keys() - {"review"}:
            path = models and models / f"{name}-{method}{'-mixed' * mixed}.reliab"
            model = load_model(path) if path and path.exists() else fit_model(train, method, **READING)
            if path and not path.exists():
                model.save(path)
        for part, rows in tables.items():
            measure = {"precision": precision_cells, "explain": explanation_cells}.get(part)
            rows.append([name, *(measure(model, test) if measure else review_cells(train, method))])
            click.echo(f"{part}: {', '.join(rows[-1])}", err=True)
    headers = {
        "precision": (
            "Precision on the test rows (labels set)",
            [f"asked for {each}" for each in PRECISIONS],
        ),
        "explain": (
            "Fall of the best label's score",
            ["without the named word", "a random word", "ms a row"],
        ),
        "review": (
            f"Swapped rows among the first {N_SWAPPED}",
            ["review", "cleanlab, same scores", "cleanlab, logistic regression"],
        ),
    }
    for part, rows in tables.items():
        show(headers[part][0], ["", *headers[part][1]], rows)


if __name__ == "__main__":
    main()
