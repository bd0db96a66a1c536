"""Methods that run elsewhere: splits go out as row numbers, and scores or rankings come back.

Rows and features count from 1 in these files, as they do in MATLAB and R.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.datasets.readers.delimited import read_delimited
from reliab_cli.datasets.readers.matlab import read_contents
from reliab_cli.model_selection.label_noise import TrainingLabels
from reliab_cli.model_selection.outer_splits import Split
from reliab_cli.tasks.answers import ROW, Answer, read_answer
from reliab_cli.tasks.exchange import EXCHANGE_FORMATS, Exporter, mat_bytes
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.writing import as_text, csv_text, safe_filename


def split_file(dataset: str, split: Split, part: str, suffix: str = "csv") -> str:
    return f"{safe_filename(dataset)}/repeat{split.repeat}-fold{split.fold}-{part}.{suffix}"


def split_files(
    data: MultiLabelData, splits: list[tuple[Split, TrainingLabels | None]], exchange: str = "csv"
) -> tuple[dict[str, bytes], pd.DataFrame]:
    """Make the files of each split's rows, and this data set's part of splits.csv.

    Where the labels to train on are not the data's own, they stand beside the training rows' numbers.
    """
    files, index = {}, []
    for split, labels in splits:
        names = {part: split_file(data.name, split, part) for part in ("train", "test")}
        names["scores"] = split_file(data.name, split, "scores", exchange)
        if exchange == "mat":
            names["input"] = split_file(data.name, split, "input", exchange)
            files[names["input"]] = input_file(data, split, labels)
        train = pd.DataFrame({ROW: split.train + 1})
        if labels is not None:
            train = pd.concat([train, _label_table(data, labels)], axis=1)
        files[names["train"]] = csv_text(train).encode()
        files[names["test"]] = csv_text(pd.DataFrame({ROW: split.test + 1})).encode()
        index.append(
            {"dataset": data.name, "repeat": split.repeat, "fold": split.fold, "seed": split.seed, **names}
        )
    return files, pd.DataFrame(index)


def _label_table(data: MultiLabelData, labels: TrainingLabels) -> pd.DataFrame:
    """Return the labels as 0 and 1, with an empty cell where one is unknown."""
    table = pd.DataFrame(
        labels.dense("a file of labels").astype(np.int8), columns=list(data.label_names)
    ).astype("Int8")
    return table if labels.observed is None else table.where(labels.observed)


def data_files(data: MultiLabelData) -> dict[str, bytes]:
    """Make the files of the data itself. Text stays text, since its features depend on the split."""
    labels = _label_table(data, TrainingLabels(data.Y, data.observed))
    files = {"labels.csv": csv_text(labels).encode()}
    if header := [str(as_text(name)) for name in data.feature_names]:
        step, blocks = max(1, 1_000_000 // len(header)), []  # sparse data is made dense a block at a time
        for start in range(0, data.n_rows, step):
            block = data.X[start : start + step]
            frame = pd.DataFrame(block if isinstance(block, np.ndarray) else block.toarray())
            blocks.append(
                frame.to_csv(index=False, header=False if start else header, lineterminator="\n").encode()
            )
        files["features.csv"] = b"".join(blocks)
    written = [
        *([(data.id_name, data.ids)] if data.ids else []),
        *zip(data.text_names, data.texts, strict=True),
    ]
    if written:
        files["texts.csv"] = csv_text(pd.DataFrame(dict(written))).encode()
    return {f"{safe_filename(data.name)}/{name}": content for name, content in files.items()}


def input_file(data: MultiLabelData, split: Split, labels: TrainingLabels | None) -> bytes:
    """Make the .mat file that a command would get for this split, with its seed and row numbers."""
    from reliab_cli.pipeline.training import Trainer
    from reliab_cli.preprocessing.text import row_features

    model, _ = Trainer("the export", lambda *_: Exporter(), split.seed).train(data, split.train, labels)
    variables = model.estimator.variables(model.prepare(row_features(data, split.test, model.vocabularies)))
    numbers = {"seed": split.seed, "train_rows": split.train + 1, "test_rows": split.test + 1}
    return mat_bytes(variables | numbers, compressed=True)


def score_file(folder: Path, dataset: str, split: Split) -> Path:
    paths = [folder / split_file(dataset, split, "scores", suffix) for suffix in EXCHANGE_FORMATS]
    found = [path for path in paths if path.is_file()]
    if len(found) > 1:
        raise InputError(f"Both {found[0]} and {found[1].name} hold this split's scores. Remove one.")
    if not found:
        raise InputError(
            f"There is no {paths[0]} or {paths[1].suffix}. Each split needs its score file: 'reliab splits' "
            "lists them in splits.csv."
        )
    return found[0]


def _check_exported_rows(folder: Path, dataset: str, split: Split) -> None:
    """Refuse scores that lie beside the export of another split, since they are of other rows."""
    for part, rows in (("test", split.test), ("train", split.train)):
        if (path := folder / split_file(dataset, split, part)).is_file():
            exported = read_delimited(path, header=None).numbers(0)
        elif (path := folder / split_file(dataset, split, "input", "mat")).is_file():
            exported = np.ravel(read_contents(path).get(f"{part}_rows", rows + 1))
        else:
            continue
        if not np.array_equal(exported, rows + 1):
            raise InputError(
                f"{path} lists other {part} rows than this split has now, so the scores beside it do not "
                "fit. Export the splits again with 'reliab splits', and score those."
            )


def _check_exported_labels(folder: Path, dataset: str, split: Split, labels: TrainingLabels) -> None:
    """Refuse scores that were learnt from other training labels, as under another kind of noise."""
    if (path := folder / split_file(dataset, split, "train")).is_file():
        sheet = read_delimited(path, header=None)
        exported = np.array([sheet.numbers(column) for column in range(1, len(sheet.header))])
    elif (path := folder / split_file(dataset, split, "input", "mat")).is_file():
        exported = np.asarray(read_contents(path).get("train_target", ()))
    else:
        return
    if exported.size and not np.array_equal(exported.T == 1, labels.dense("a file of labels")):
        raise InputError(
            f"{path} lists other training labels than this split has now, so the scores beside it do not "
            "fit. Export the splits again with 'reliab splits', and score those."
        )


def outdated_scores(folder: Path, index: pd.DataFrame, files: Mapping[str, bytes]) -> Iterator[str]:
    """Name the score files of those splits in `index` whose earlier export differs from `files`."""
    for split in index.to_dict("records"):
        names = [split[part] for part in ("train", "test", "input") if part in split]
        if any((folder / name).is_file() and (folder / name).read_bytes() != files[name] for name in names):
            yield from (f"{split['scores'].rpartition('.')[0]}.{suffix}" for suffix in EXCHANGE_FORMATS)


def read_score_folder(
    folder: Path, data: MultiLabelData, splits: list[Split], labels: list[TrainingLabels]
) -> list[Answer]:
    """Read the answer for each split. A square one is read the same way round as the others."""
    for split, trained_on in zip(splits, labels, strict=True):
        _check_exported_rows(folder, data.name, split)
        _check_exported_labels(folder, data.name, split, trained_on)
    answers = [
        read_answer(score_file(folder, data.name, each), data.label_names, each.test) for each in splits
    ]
    ways = {each.by_label for each in answers if not each.is_square} - {None}
    return [
        each.transposed()
        if each.is_square and each.by_label is not None and ways == {not each.by_label}
        else each
        for each in answers
    ]


class GivenRanking:
    """A selector whose ranking was read from a file."""

    def __init__(self, ranking: list[int]) -> None:
        self.ranking_ = ranking

    def fit(self, X: object) -> Self:
        return self


def ranking_file(folder: Path, dataset: str) -> Path:
    """Find DATASET.csv or .mat as spelt, else in another letter case, or as we name files."""
    present = sorted(folder.glob("*"))
    for spelt in (str, str.casefold):
        names = {
            f"{name}.{suffix}"
            for name in (spelt(dataset), safe_filename(dataset))
            for suffix in EXCHANGE_FORMATS
        }
        if found := [path for path in present if spelt(path.name) in names]:
            if len({path.suffix.lower() for path in found}) > 1:
                raise InputError(f"Both {found[0]} and {found[-1].name} hold a ranking. Remove one.")
            return found[0]
    return folder / f"{dataset if Path(dataset).name == dataset else safe_filename(dataset)}.csv"
