"""Micro-F1 and CPU time of `auto` and its peers on sets of texts, from samples of their training rows.

FOLDER holds a folder for each set, with train.csv and test.csv of the columns text and tags. Each figure is
appended to the file --out at once, and is not measured again. fastText and SetFit need their own packages.
"""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import pandas as pd
from measuring import show, timed
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from reliab_cli import fit_model
from reliab_cli.datasets.pretrained import ENGLISH, MULTILINGUAL, encoder_folder, find_encoder
from reliab_cli.model_selection.thresholds import learn_thresholds

NOT_ENGLISH, UNSPACED = ("-es", "-mr", "-zh"), "-zh"
TEST_ROWS = 1000
COLUMNS = ["set", "rows", "method", "micro_f1", "seconds"]


def sample(path, n_rows):
    return pd.read_csv(path, dtype=str, keep_default_na=False).sample(frac=1, random_state=0)[:n_rows]


def micro_f1(Y, decided):
    return 2 * (Y & decided).sum() / (Y.sum() + decided.sum())


def auto(train, test, labels, **options):
    model = fit_model(train[["text", "tags"]], labels="tags", text="text", tag_separator=";", **options)
    return model.predict(test[["text"]]).reindex(columns=labels, fill_value=0).to_numpy(bool)


def tuned(score, settings, texts, Y, new):
    """Choose a setting and a threshold on three folds, and then fit to all rows."""
    folds, trials = np.arange(len(Y)) % 3, []
    for setting in settings:
        scores = np.zeros(Y.shape)
        for held in (folds == fold for fold in range(3)):
            scores[held] = score(setting, texts[~held], Y[~held], texts[held])
        threshold = learn_thresholds(scores, Y, "micro_f1")
        trials.append((micro_f1(Y, scores > threshold), setting, threshold))
    _, setting, threshold = max(trials, key=lambda trial: trial[0])
    return score(setting, texts, Y, new) > threshold


def tf_idf(setting, texts, Y, new):
    analyzer, lengths = setting
    vectorizer = TfidfVectorizer(analyzer=analyzer, ngram_range=lengths, sublinear_tf=True, min_df=2)
    model = OneVsRestClassifier(LogisticRegression(C=30, solver="liblinear", dual=True))
    return model.fit(vectorizer.fit_transform(texts), Y).predict_proba(vectorizer.transform(new))


def fast_text(setting, texts, Y, new):
    import fasttext

    with TemporaryDirectory() as folder:
        lines = (
            " ".join([*(f"__label__{j}" for j in np.flatnonzero(y)), text])
            for text, y in zip(texts, Y, strict=True)
        )
        (path := Path(folder, "rows.txt")).write_text("\n".join(lines) + "\n", encoding="utf-8")
        # With fewer than ten threads, fastText leaves some of its weights uninitialised.
        model = fasttext.train_supervised(
            str(path), loss="ova", lr=0.5, dim=50, bucket=50_000, thread=12, verbose=0, **setting
        )
    scores = np.zeros((len(new), Y.shape[1]))
    for row, names, values in zip(scores, *model.predict(list(new), k=-1), strict=True):
        row[[int(name.removeprefix("__label__")) for name in names]] = values
    return scores


def spaced(texts, name):
    """Prepare texts as fastText's tutorial does. Chinese is split into characters."""
    pattern = r"([^\x00-\x7f]|[.!?,'/()])" if name.endswith(UNSPACED) else r"([.!?,'/()।])"
    parted = pd.Series(texts).str.lower().str.replace(pattern, r" \1 ", regex=True)
    return parted.str.split().str.join(" ").to_numpy(object)


def plain_fine_tuning(encoder, texts, Y, new):
    """Train all weights and a new layer on the mean of the tokens. A fifth of the rows set the threshold."""
    import torch
    from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup

    torch.manual_seed(0)
    folder, n_train = encoder_folder(find_encoder(encoder)), len(Y) * 4 // 5
    tokenizer, network = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder).train()
    layer = torch.nn.Linear(network.config.hidden_size, Y.shape[1])
    layer.bias.data.copy_(torch.logit(torch.tensor(Y[:n_train].mean(axis=0)), 1e-3))

    def logits(batch):
        inputs = tokenizer(list(batch), padding=True, truncation=True, max_length=256, return_tensors="pt")
        mask = inputs["attention_mask"][..., None]
        return layer((network(**inputs).last_hidden_state * mask).sum(1) / mask.sum(1))

    n_epochs = 16 if len(Y) <= 400 else 4
    batches = [batch.numpy() for _ in range(n_epochs) for batch in torch.randperm(n_train).split(16)]
    groups = [{"params": network.parameters(), "lr": 1e-4}, {"params": layer.parameters(), "lr": 1e-2}]
    optimiser = torch.optim.AdamW(groups, fused=True)
    schedule = get_linear_schedule_with_warmup(optimiser, len(batches) // 10, len(batches))
    for batch in batches:
        optimiser.zero_grad()
        targets = torch.tensor(Y[batch]).float()
        torch.nn.functional.binary_cross_entropy_with_logits(logits(texts[batch]), targets).backward()
        optimiser.step()
        schedule.step()
    network.eval()
    with torch.no_grad():
        held, scores = (
            np.vstack([logits(rows[at : at + 16]).numpy() for at in range(0, len(rows), 16)])
            for rows in (texts[n_train:], new)
        )
    return scores > learn_thresholds(held.astype(float), Y[n_train:], "micro_f1")


def set_fit(encoder, texts, Y, new):
    """Train SetFit on ten pairs for each row. A fifth of the rows set the threshold."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    folder, n_train = str(encoder_folder(find_encoder(encoder))), len(Y) * 4 // 5
    model = SetFitModel.from_pretrained(folder, multi_target_strategy="one-vs-rest")
    rows = Dataset.from_dict({"text": list(texts[:n_train]), "label": Y[:n_train].astype(int).tolist()})
    with TemporaryDirectory() as scratch:
        settings = TrainingArguments(
            output_dir=scratch, num_iterations=5, save_strategy="no", report_to="none"
        )
        Trainer(model=model, args=settings, train_dataset=rows).train()
    held, scores = (np.asarray(model.predict_proba(list(each)), float) for each in (texts[n_train:], new))
    return scores > learn_thresholds(held, Y[n_train:], "micro_f1")


def measure(folder, n_rows, method):
    train, test = sample(folder / "train.csv", n_rows), sample(folder / "test.csv", TEST_ROWS)
    tags = (
        pd.concat([train, test])["tags"].str.get_dummies(";").drop(columns="", errors="ignore").astype(bool)
    )
    labels, (Y, truth) = list(tags), np.split(tags.to_numpy(), [len(train)])
    texts, new = (each["text"].to_numpy(object) for each in (train, test))
    encoder = MULTILINGUAL if folder.name.endswith(NOT_ENGLISH) else ENGLISH
    analyzers = [("word", (1, 1)), ("char_wb", (1, 2) if folder.name.endswith(UNSPACED) else (2, 4))]
    recipes = [{"epoch": 50 if n_rows > 400 else 200, **more} for more in ({}, {"minn": 3, "maxn": 5})]
    seconds, decided = timed(
        {
            "auto": lambda: auto(train, test, labels),
            "encoder": lambda: auto(train, test, labels, encoder=encoder),
            "fine-tune": lambda: auto(train, test, labels, encoder=encoder, fine_tune=True),
            "scikit-learn": lambda: tuned(tf_idf, analyzers, texts, Y, new),
            "fasttext": lambda: tuned(
                fast_text, recipes, spaced(texts, folder.name), Y, spaced(new, folder.name)
            ),
            "plain-fine-tuning": lambda: plain_fine_tuning(encoder, texts, Y, new),
            "setfit": lambda: set_fit(encoder, texts, Y, new),
        }[method]
    )
    return [folder.name, n_rows, method, round(micro_f1(truth, decided), 3), round(seconds, 1)]


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), required=True)
@click.option("--sets", default="", help="Names with commas between them. By default, all.")
@click.option("--rows", default="200,2000")
@click.option(
    "--methods",
    default="auto,scikit-learn,fasttext,encoder",
    help="Also fine-tune, plain-fine-tuning and setfit.",
)
def main(folder, out, sets, rows, methods):
    warnings.simplefilter("ignore")
    if not out.exists():
        out.write_text(",".join(COLUMNS) + "\n")
    names = sets.split(",") if sets else sorted(path.parent.name for path in folder.glob("*/train.csv"))
    for cell in ((name, int(n), m) for n in rows.split(",") for m in methods.split(",") for name in names):
        if cell not in pd.read_csv(out).set_index(COLUMNS[:3]).index:
            figures = measure(folder / cell[0], *cell[1:])
            with out.open("a") as file:
                file.write(",".join(map(str, figures)) + "\n")
    for n_rows, done in pd.read_csv(out).groupby("rows"):
        done["cell"] = [f"{row.micro_f1:.3f} ({row.seconds:.0f} s)" for row in done.itertuples()]
        table = done.pivot(index="set", columns="method", values="cell").fillna("").reset_index()
        show(f"Up to {n_rows} rows", list(table), table.to_numpy().tolist())


if __name__ == "__main__":
    main()
