import re
import shutil
import subprocess

import pytest

from reliab_cli.report.build import make_report
from reliab_cli.report.render.latex import to_latex
from reliab_cli.report.tables.table import Block, TextTable

pytestmark = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext"
)

METHODS = ["reliab", "reliab-nonreg", "br", "clr", "ecc", "rakel", "forest"]
DATASETS = ["cal500", "emotions", "medical", "llog", "image", "scene", "yeast", "mediamill"]


def typeset(tables, folder):
    """The text of each page. Fails if pdflatex does, or if anything sticks out of the page."""
    (folder / "tables.tex").write_text("".join(map(to_latex, tables)), "utf-8")
    document = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{tables}\end{document}"
    (folder / "paper.tex").write_text(document)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert not re.findall(r"Overfull.*|Float too large.*", done.stdout)
    text = subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], cwd=folder, encoding="utf-8")
    return text.split("\f")[:-1]


def all_tables(results):
    return make_report(results).tables


def test_six_metrics_eight_sets_and_seven_methods_fit_one_page(make_results, tmp_path):
    scores = all_tables(make_results(datasets=DATASETS, methods=METHODS))[0]
    (page,) = typeset([scores], tmp_path)
    assert page.count("±") == 6 * 8 * 7 + 1  # one is in the notes


def test_a_larger_table_is_continued_and_loses_no_cell(make_results, tmp_path):
    results = make_results(datasets=[f"set{n}" for n in range(20)], methods=[f"method{n}" for n in range(10)])
    text = "".join(typeset(all_tables(results), tmp_path))
    assert "(continued)" in text
    assert len(re.findall(r"\d ?± ?\d", text)) == 6 * 20 * 10


def test_names_stay_text(make_results, awkward_names, tmp_path):
    names = [{"name": name, "method": "br"} for name in awkward_names]
    datasets = [{"name": name} for name in awkward_names]
    results = make_results(datasets=datasets, methods=names, metrics=["coverage"], title=r"50% \bye")
    text = "".join("".join(typeset(all_tables(results)[:3], tmp_path)).split())
    for name in (r"\input{x}", "b&c%", "<script>alert(1)</script>", "a|b", "[U+6570][U+636E]", r"50%\bye"):
        assert name in text


def test_any_character_compiles(tmp_path):
    characters = [chr(code) for code in (*range(0x180), *range(0x390, 0x3D0), 0x2028, 0x202E, 0x1F600)]
    rows = [[char * 2, char + "x"] for char in characters]
    title = "".join(characters[32:64]) + " 数 é"
    assert "[U+1F600]" in "".join(typeset([TextTable("all", title, ["a", "b"], [Block(rows)])], tmp_path))
