"""`reliab predict`: a stored model's labels and scores for new rows."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

from reliab_cli.cli import standard_input
from reliab_cli.cli.model_options import (
    decision_options,
    explaining,
    model_argument,
    trust_option,
    trusting,
    warn,
)
from reliab_cli.cli.outputs import OUTPUT_FILE, TableOutput, force_option, say
from reliab_cli.cli.prediction_files import prediction_kind
from reliab_cli.cli.reading_options import data_options
from reliab_cli.cli.standard_input import InputLine
from reliab_cli.datasets.files import shown
from reliab_cli.datasets.loading import read_options
from reliab_cli.datasets.options import ReadOptions
from reliab_cli.datasets.readers.frames import cell_text, records_table
from reliab_cli.numerics.compiling import COMPILER
from reliab_cli.pipeline.decisions import DecisionRule
from reliab_cli.pipeline.model import load_model
from reliab_cli.pipeline.predicting import Predictor, read_rows, row_encoder
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.output_files import STANDARD_OUTPUT, format_suffixes, is_stream, open_output
from reliab_cli.utils.table_files import Record, json_line
from reliab_cli.utils.wording import counted

_PLAIN_STEPS = 50_000  # of a kernel as plain Python, which take as long as loading numba does


@click.command("predict")
@model_argument
@click.argument("source", metavar="DATA")
@click.option(
    "-o",
    "--out",
    type=OUTPUT_FILE,
    default="-",
    metavar="FILE",
    help="The file to write: .csv, .tsv, .xlsx, .parquet or .jsonl.  [default: standard output]",
)
@click.option(
    "--format",
    "stream_format",
    type=click.Choice(["csv", "jsonl"], case_sensitive=False),
    help="That of standard input and output.  [default: jsonl if standard input starts with {, else csv]",
)
@force_option
@decision_options
@click.option(
    "--tags", is_flag=True, help="Add a column 'tags' with the labels that are set, joined with ';'."
)
@click.option(
    "--explain", is_flag=True, help="Add a column 'explanation' with the words and columns behind each label."
)
@trust_option
@data_options
def command(
    path: Path,
    source: str,
    out: Path,
    stream_format: str | None,
    force: bool,
    top_k: int | None,
    at_least: int | None,
    threshold: float | None,
    precision: float | None,
    tags: bool,
    explain: bool,
    trust: tuple[str, ...],
    data_dir: Path | None,
    **reading: Any,
) -> None:
    """Write each row's id, a 0/1 column for each label, then a <label>_score column for each.

    With more than 1,000 labels, the id is followed by the row's tags, best first, and by their scores.

    In JSON lines a row is {"id": ..., "tags": [...], "scores": {...}}. With - as DATA, the rows come from
    standard input, and each JSON line is answered as it arrives. --precision adds a column 'review', which
    is 1 where a row has a likely label that is not set, or no known input.

    The columns of DATA are matched to the model's by name. Others, labels too, are ignored, and the model
    knows its text and its id. So --labels and --text are never needed, and --id only for another column.
    """
    output = TableOutput.checked(out, [path, source, reading["labels"], reading["train_labels"]], force)
    rule, options = DecisionRule(top_k, at_least, threshold, precision), read_options(**reading)
    has_suffix = bool(format_suffixes(out)[0])
    if stream_format and source != "-" and has_suffix and format_suffixes(out)[0] != f".{stream_format}":
        raise InputError(
            f"--format is that of standard input and output, but the suffix of {out} decides. Leave it out."
        )
    with trusting(trust), COMPILER.patient(_PLAIN_STEPS):
        model = load_model(path, trust=trust)
        id_name = options.id or model.id_name
        output.check_replaceable(kind := prediction_kind(id_name, model.label_names))
        predictor = Predictor(model, rule, tags=tags, explain=explain)
        output.check_size(0, len(predictor.headings(None)))
        for note in predictor.notes:
            warn(note)
        job = _Job(
            predictor, options, f"{path} cannot predict {standard_input.NAME if source == '-' else source}"
        )
        if source == "-":
            first, pieces = standard_input.arriving()
            stream_format = stream_format or ("jsonl" if first == b"{" else "csv")
        if stream_format and not has_suffix:
            output = replace(output, suffix=f".{stream_format}")
        if source != "-":
            tables = job.file_tables(source, data_dir)
        elif stream_format == "csv":
            tables = job.piped_tables(pieces)
        elif is_stream(out) and output.suffix:
            return job.serve(standard_input.json_batches(pieces, options.encoding), out)
        else:
            tables = job.json_tables(standard_input.json_batches(pieces, options.encoding))
        n_rows = output.write(tables, kind, id_name)
    if out != STANDARD_OUTPUT:
        what = "the tags" if model.has_many_labels else f"{len(model.label_names)} labels"
        say(f"Wrote {what} and their scores for {n_rows} rows to {out}.", out)


@dataclass
class _Job:
    """The predictions of one command, from wherever its rows come. Each warning is printed once."""

    predictor: Predictor
    options: ReadOptions
    failure: str
    warned: set[str] = field(default_factory=set)

    def file_tables(
        self, source: str, data_dir: Path | None, name: str | None = None
    ) -> Iterator[pd.DataFrame]:
        """Predict a block of rows at a time. An id in the options must be there, unlike the model's."""
        encoder = row_encoder(self.predictor.model, self.options)
        with explaining(self.failure):
            for rows in read_rows(self.predictor.model, source, encoder, data_dir):
                self._check_id(rows.ids, name or source)
                yield from self.predictor.tables([rows], encoder.options.id)
        self._warn(
            *(note.replace(source, name or source) for note in encoder.warnings), *self.predictor.warnings
        )

    def piped_tables(self, pieces: Iterator[bytes]) -> Iterator[pd.DataFrame]:
        """Predict CSV from standard input. It is read as a file is, so it is saved as one first."""
        with tempfile.TemporaryDirectory(prefix="reliab-") as folder:
            with (copy := Path(folder, "input.csv")).open("wb") as file:
                file.writelines(pieces)
            try:
                yield from self.file_tables(str(copy), None, standard_input.NAME)
            except InputError as error:
                raise InputError(str(error).replace(str(copy), standard_input.NAME)) from error

    def json_tables(self, batches: Iterator[list[InputLine]]) -> Iterator[pd.DataFrame]:
        """Predict JSON lines for one table, which a faulty line spoils."""
        keys: dict[str, None] = {}
        headings = None
        for lines in filter(None, batches):
            if fault := next((line.fault for line in lines if line.fault), None):
                raise InputError(fault)
            keys |= {key: None for line in lines for key in line.record}
            for table in self._answer(lines, list(keys), self.options):
                if (headings := headings or list(table)) != list(table):
                    raise InputError(
                        f"{standard_input.NAME} has ids only in later lines. Give every row one."
                    )
                yield table
        if headings is None:
            raise InputError(f"{standard_input.NAME} is empty: it has no rows.")
        self._warn(*self.predictor.warnings)

    def serve(self, batches: Iterator[list[InputLine]], out: Path) -> None:
        """Answer each line with one line. A faulty one is answered with its fault, and the others go on."""
        n_faults = 0
        with open_output(out) as stream:
            for batch in batches:
                # Lines with the same keys are answered together, so that no answer depends on another line.
                for _, group in groupby(batch, lambda line: line.fault or list(line.record)):
                    records = self._records(lines := list(group))
                    records = list(map(self._with_given_id, records, lines))
                    n_faults += sum("error" in record for record in records)
                    stream.write(b"".join(json_line(record) + b"\n" for record in records))
                self._note_empty_texts(batch)
                stream.flush()
        if n_faults:
            raise InputError(
                f'{counted(n_faults, "line")} of {standard_input.NAME} got an "error" in place of labels.'
            )

    def _with_given_id(self, answer: Record, line: InputLine) -> Record:
        """Return the id as it came, a number as a number, so that a caller can match answers and errors."""
        names = [self.options.id or self.predictor.model.id_name or "id", "id"]
        if (key := next((name for name in names if name in line.record), None)) is None:
            return answer
        try:
            json_line({"id": line.record[key]})
        except ValueError:  # NaN, or half of a character
            return answer
        return {"id": None} | answer | {"id": line.record[key]}

    def _note_empty_texts(self, lines: list[InputLine]) -> None:
        """Warn at the first empty text of each column, since a service's input has no end to wait for."""
        for name in self.predictor.model.text_names:
            for line in lines if f"empty {name}" not in self.warned else ():
                if name in line.record and not cell_text(line.record[name]):
                    self.warned.add(f"empty {name}")
                    warn(f"{standard_input.NAME}, line {line.number}: the text {shown(name)} is empty.")
                    break

    def _records(self, lines: list[InputLine]) -> list[Record]:
        options, (number, record, fault) = self.options, lines[0]
        if options.id is None and self.predictor.model.id_name not in record and "id" in record:
            options = replace(options, id="id")
        try:
            if fault is None:
                to_records = prediction_kind(None).to_records
                answers = [each for table in self._answer(lines, [], options) for each in to_records(table)]
                for answer in answers:
                    json_line(answer)
                return answers
        except (InputError, UnicodeEncodeError) as error:
            if len(lines) > 1:
                half = len(lines) // 2
                return [*self._records(lines[:half]), *self._records(lines[half:])]
            place = f"{standard_input.NAME}, line {number}"
            fault = str(error).removeprefix(standard_input.NAME).removeprefix(f", line {number}:").strip()
            fault = f"{place}: {'it ' * fault.startswith('lacks')}{fault}"
        return [{"error": fault.encode(errors="backslashreplace").decode()}]

    def _answer(self, lines: list[InputLine], keys: list[str], options: ReadOptions) -> list[pd.DataFrame]:
        encoder = row_encoder(self.predictor.model, options)
        numbers, records, _ = zip(*lines, strict=True)
        with explaining(self.failure):
            table = records_table(
                records, Path(standard_input.NAME), encoder.options, np.array(numbers), keys
            )
            blocks = list(encoder.from_tables([replace(table, unit="line")]))
            self._check_id(blocks[0].ids, standard_input.NAME)
            tables = list(self.predictor.tables(blocks, encoder.options.id))
        for topic, note in encoder.notes_by_topic.items():  # a later line's unseen value is no news
            if topic not in self.warned:
                self._warn(note)
                self.warned.add(topic)
        return tables

    def _check_id(self, ids: tuple[str, ...] | None, source: str) -> None:
        if ids is None and self.options.id is not None:
            raise InputError(f"--id names {shown(self.options.id)}, but {source} has no such column.")
        if ids is None and (name := self.predictor.model.id_name) is not None:
            self._warn(f"{source} has no column {shown(name)}, so the output has no ids. --id names another.")

    def _warn(self, *notes: str) -> None:
        for note in notes:
            if note not in self.warned:
                self.warned.add(note)
                warn(note)
