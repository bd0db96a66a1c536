"""Write a folder's tables, figures and page, unless those that it holds are what would come of it."""

import hashlib
import json
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from reliab_cli.experiment.store.results import Results, source_files
from reliab_cli.experiment.store.results_folder import ResultsFolder
from reliab_cli.utils.errors import InputError
from reliab_cli.utils.resources import DATA_DIR
from reliab_cli.utils.writing import write_text

_PACKAGE = Path(__file__).parents[1]
_SHAPING = ("report", "reproduction", "metrics", "stats", "experiment", "tasks", "model_selection", "methods")
_CODE = (".py", ".jinja", ".tex")


def write_report(results: Results, folder: ResultsFolder) -> str:
    """Write the report, and return its main tables as Markdown."""
    # Drawing takes longer than all else in a run that fits nothing.
    note, stamp = folder.path / "cache" / "report.json", _stamp(results)
    with suppress(OSError, ValueError, KeyError, TypeError):
        last = json.loads(note.read_bytes())
        if last["stamp"] == stamp and last["files"] == folder.recorded() and folder.is_intact():
            return str(last["markdown"])

    from reliab_cli.reproduction.paper_report import make_report

    report = make_report(results)
    folder.publish(report.files, folder.unrecorded_outputs())
    if any(note.parent.glob("*.npz")):
        with suppress(InputError):
            write_text(
                json.dumps({"stamp": stamp, "files": folder.recorded(), "markdown": report.markdown}), note
            )
    return report.markdown


def _stamp(results: Results) -> str:
    """Hash all that a report rests on."""
    digest = hashlib.sha256(" ".join(map(metadata.version, ("matplotlib", "scipy", "pandas"))).encode())
    code = [path for part in _SHAPING for path in (_PACKAGE / part).rglob("*") if path.suffix in _CODE]
    for content in [
        *source_files(results).values(),
        *map(Path.read_bytes, sorted([*code, *DATA_DIR.glob("published/*"), *DATA_DIR.glob("*.toml")])),
    ]:
        digest.update(content)
    return digest.hexdigest()
