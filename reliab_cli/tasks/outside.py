"""Methods that run elsewhere: splits go out as row numbers, and scores or rankings come back.

Rows and features count from 1 in these files, as they do in MATLAB and R.
"""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reliab_cli.datasets.dataset import MultiLabelData
from reliab_cli.datasets.readers.delimited import read_delimited
from reliab_cli.datasets.readers.matlab import read_contents
from reliab_cli.model_selection.label_noise import TrainingLabels, training_labels
from reliab_cli.model_selection.outer_splits import Split
from reliab_cli.tasks.answers import ROW, Answer, read_answer
from reliab_cli.tasks.exchange import EXCHANGE_FORMATS, Exporter, mat_bytes
from reliab_cli.utils.arrays import Ints
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.writing import as_text, csv_text, safe_filename


def split_file(dataset: str, split: Split, part: str, suffix: str = "csv") -> str:
    return f"{safe_filename(dataset)}/repeat{split.repeat}-fold{split.fold}-{part}.{suffix}"


def split_files(
    data: MultiLabelData,
    splits: list[tuple[Split, TrainingLabels | None]],
    exchange: str,
    answer: str,
    variables_of: Callable[[Split, TrainingLabels | None], dict[str, Any]],
) -> tuple[dict[str, bytes], pd.DataFrame]:
    """Make the files of each split's rows, and this data set's part of splits.csv.

    Where the labels to train on are not the data's own, they stand beside the training rows' numbers.
    answer: what a method writes for a split. variables_of: makes the input that a command would get.
    """
    files, index = {}, []
    for split, labels in splits:
        names = {part: split_file(data.name, split, part) for part in ("train", "test")}
        names[answer] = split_file(data.name, split, answer, exchange)
        if exchange == "mat":
            names["input"] = split_file(data.name, split, "input", exchange)
            numbers = {"seed": split.seed, "train_rows": split.train + 1, "test_rows": split.test + 1}
            files[names["input"]] = mat_bytes(variables_of(split, labels) | numbers, compressed=True)
        train = pd.DataFrame({ROW: split.train + 1})
        if labels is not None:
            train = pd.concat([train, _label_table(data, labels)], axis=1)
        files[names["train"]] = csv_text(train).encode()
        files[names["test"]] = csv_text(pd.DataFrame({ROW: split.test + 1})).encode()
        index.append(
            {"dataset": data.name, "repeat": split.repeat, "fold": split.fold, "seed": split.seed, **names}
        )
    return files, pd.DataFrame(index)


def read_training_rows(path: Path, data: MultiLabelData) -> tuple[Ints, TrainingLabels]:
    """Read a split's train file: its rows, counted from 0, and the labels that they train on."""
    sheet = read_delimited(path, header=None)
    numbers, n_labels = sheet.numbers(0), len(data.label_names)
    is_row = np.isin(numbers, np.arange(data.n_rows) + 1)
    if not is_row.all() or len(np.unique(numbers)) < max(len(numbers), 2):
        raise InputError(
            f"{path} must list two or more different rows of {data.name} in its first column, counted from 1 "
            f"to {data.n_rows}. Give a train file that 'reliab splits' has written for this data."
        )
    rows = numbers.astype(np.intp) - 1
    if len(sheet.header) == 1:
        return rows, training_labels(data, rows)
    given = np.column_stack([sheet.numbers(column) for column in range(1, len(sheet.header))])
    if given.shape[1] != n_labels or not np.isin(given[known := ~np.isnan(given)], (0, 1)).all():
        raise InputError(
            f"{path} must have the row numbers alone, or beside them the {n_labels} labels of {data.name} as "
            "0 or 1. Give a train file that 'reliab splits' has written for this data."
        )
    return rows, TrainingLabels(given == 1, None if known.all() else known)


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


def classifier_input(data: MultiLabelData, split: Split, labels: TrainingLabels | None) -> dict[str, Any]:
    """Make the variables that a classifier's command would get for this split."""
    from reliab_cli.pipeline.training import Trainer
    from reliab_cli.preprocessing.text import row_features

    trainer = Trainer("the export", lambda offered, _: Exporter(offered["view_sizes"]), split.seed)
    model, _ = trainer.train(data, split.train, labels)
    exporter: Exporter = model.estimator
    return exporter.variables(model.prepare(row_features(data, split.test, model.vocabularies)))


def answer_file(folder: Path, dataset: str, split: Split, answer: str) -> Path:
    """Find the file of a split's "scores" or "ranking"."""
    paths = [folder / split_file(dataset, split, answer, suffix) for suffix in EXCHANGE_FORMATS]
    found = [path for path in paths if path.is_file()]
    if len(found) > 1:
        raise InputError(f"Both {found[0]} and {found[1].name} hold this split's {answer}. Remove one.")
    if not found:
        raise InputError(
            f"There is no {paths[0]} or {paths[1].suffix}. Each split needs its {answer.removesuffix('s')} "
            "file: 'reliab splits' lists them in splits.csv."
        )
    return found[0]


def check_export(folder: Path, dataset: str, split: Split, labels: TrainingLabels) -> None:
    """Refuse an answer that lies beside the export of other rows or of other training labels."""
    _check_exported_rows(folder, dataset, split)
    _check_exported_labels(folder, dataset, split, labels)


def _check_exported_rows(folder: Path, dataset: str, split: Split) -> None:
    """Refuse answers that lie beside the export of another split, since they are of other rows."""
    for part, rows in (("test", split.test), ("train", split.train)):
        if (path := folder / split_file(dataset, split, part)).is_file():
            exported = read_delimited(path, header=None).numbers(0)
        elif (path := folder / split_file(dataset, split, "input", "mat")).is_file():
            exported = np.ravel(read_contents(path).get(f"{part}_rows", rows + 1))
        else:
            continue
        if not np.array_equal(exported, rows + 1):
            raise InputError(
                f"{path} lists other {part} rows than this split has now, so the answers beside it do not "
                "fit. Export the splits again with 'reliab splits', and use those."
            )


def _check_exported_labels(folder: Path, dataset: str, split: Split, labels: TrainingLabels) -> None:
    """Refuse answers that were learnt from other training labels, as under another kind of noise."""
    if (path := folder / split_file(dataset, split, "train")).is_file():
        sheet = read_delimited(path, header=None)
        exported = np.array([sheet.numbers(column) for column in range(1, len(sheet.header))])
    elif (path := folder / split_file(dataset, split, "input", "mat")).is_file():
        exported = np.asarray(read_contents(path).get("train_target", ()))
    else:
        return
    if exported.size and not np.array_equal(exported.T == 1, labels.dense("a file of labels")):
        raise InputError(
            f"{path} lists other training labels than this split has now, so the answers beside it do not "
            "fit. Export the splits again with 'reliab splits', and use those."
        )


def outdated_answers(
    folder: Path, index: pd.DataFrame, files: Mapping[str, bytes], answer: str
) -> Iterator[str]:
    """Name the answer files of those splits in `index` whose earlier export differs from `files`."""
    for split in index.to_dict("records"):
        names = [split[part] for part in ("train", "test", "input") if part in split]
        if any((folder / name).is_file() and (folder / name).read_bytes() != files[name] for name in names):
            yield from (f"{split[answer].rpartition('.')[0]}.{suffix}" for suffix in EXCHANGE_FORMATS)


def read_score_folder(
    folder: Path, data: MultiLabelData, splits: list[Split], labels: list[TrainingLabels]
) -> list[Answer]:
    """Read the answer for each split. A square one is read the same way round as the others."""
    for split, trained_on in zip(splits, labels, strict=True):
        check_export(folder, data.name, split, trained_on)
    answers = [
        read_answer(answer_file(folder, data.name, each, "scores"), data.label_names, each.test)
        for each in splits
    ]
    ways = {each.by_label for each in answers if not each.is_square} - {None}
    return [
        each.transposed()
        if each.is_square and each.by_label is not None and ways == {not each.by_label}
        else each
        for each in answers
    ]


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
