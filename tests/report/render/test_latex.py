import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from reliab_cli.report.build import make_report
from reliab_cli.report.figures.fonts import text_width
from reliab_cli.report.render.latex import LatexStyle, fitting_macro, to_float, to_latex
from reliab_cli.report.sheets.typeset import read_typeset
from reliab_cli.report.tables.text_table import Block, TextTable
from reliab_cli.utils.formulas import ACCENTS, FONTS, SYMBOLS, with_formulas

pytestmark = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext"
)

TEMPLATES = ["{article}", "{llncs}", "[conference]{IEEEtran}", "[sigconf]{acmart}"]
METHODS = ["reliab", "reliab-nonreg", "br", "clr", "ecc", "rakel", "forest"]
DATASETS = ["cal500", "emotions", "medical", "llog", "image", "scene", "yeast", "mediamill"]


def compile_pdf(name, folder):
    """The text of each page. Fails if pdflatex does, or if anything sticks out of the page."""
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", name]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert not re.findall(r"Overfull.*|Float too large.*", done.stdout)
    text = subprocess.check_output(["pdftotext", "-layout", f"{name}.pdf", "-"], cwd=folder, encoding="utf-8")
    return text.split("\f")[:-1]


def typeset(tables, folder, document_class="{article}"):
    name = re.search("{(.*?)}", document_class)[1]
    if subprocess.run(["kpsewhich", f"{name}.cls"], capture_output=True).returncode:
        pytest.skip(f"needs {name}.cls")
    source = tables if isinstance(tables, str) else "".join(map(to_latex, tables))
    (folder / "tables.tex").write_text(source, "utf-8")
    preamble = rf"\documentclass{document_class}\usepackage{{booktabs}}\title{{T}}\author{{A}}"
    # acmart balances the last page's columns, and overfills them if floats are still waiting then.
    body = r"\begin{document}\maketitle Text.\input{tables}\clearpage\end{document}"
    (folder / "paper.tex").write_text(preamble + body)
    return compile_pdf("paper", folder)


def all_tables(results):
    return make_report(results).tables


@pytest.fixture(scope="module")
def small_and_large(make_results):
    """5 and 16 methods on 4 and 30 data sets, each in another style."""
    marked = {"marks": True, "ranks": True, "second": True}
    cases = [
        (5, 4, marked | {"width": "column", "layout": "per-metric"}),
        (16, 4, marked),
        (5, 30, marked | {"width": "page", "layout": "methods-as-rows"}),
        (16, 30, {"width": "column"}),
    ]
    return "".join(
        make_report(
            make_results(
                methods=[*METHODS, *(f"Method-{n}" for n in range(9))][:n_methods],
                datasets=[*DATASETS, *(f"set{n}" for n in range(22))][:n_datasets],
                metrics=["average_precision"],
                protocol={"folds": 3},
                tests={"per_dataset": "paired-t", "rope": 0.01 if n_datasets < 5 else None},
                tables=style | {"label": f"case{n_methods}-{n_datasets}"},
            )
        ).latex
        for n_methods, n_datasets, style in cases
    )


@pytest.mark.parametrize("document_class", TEMPLATES)
def test_tables_fit_the_publishers_pages_and_lose_no_cell(small_and_large, tmp_path, document_class):
    text = "".join(typeset(small_and_large, tmp_path, document_class))
    assert len(re.findall(r"\d *± *\d", text)) == (5 + 16) * (4 + 30)


def test_two_experiments_share_a_document_and_the_first_keeps_the_short_label(make_results, tmp_path):
    reports = [
        make_report(make_results(datasets=["x"], methods=["a"], record={"name": name})) for name in "pq"
    ]
    typeset("".join(report.latex for report in reports), tmp_path)
    labels = re.findall(r"newlabel{(.*?)}{{(\d)}", (tmp_path / "paper.aux").read_text())
    assert labels == [("tab:p-scores", "1"), ("tab:scores", "1"), ("tab:q-scores", "2")]


def test_the_document_compiles_with_every_table_and_figure(make_results, tmp_path):
    name = "a_very_long_name_of_a_data_set_" * 3
    swept = {
        "name": "50% mine",
        "method": "mine:M",
        "params": {"path": "x/" * 90},
        "sweep": {"k": [1, 2], "s": ["a", None]},
    }
    results = make_results(
        datasets=[{"name": name, "path": "own.csv"}],
        methods=[swept, "br"],
        metrics=["coverage"],
        noise={"kind": "add", "levels": [1]},
        sweeps=[(f"{name}@1", "50% mine", '{"k": 1, "s": null}', "coverage", 0.5, 0.1)],
        convergence=[(f"{name}@1", "br", step, 1e6 / step) for step in (1, 2)],
        record={
            "datasets": {f"{name}@1": {"instances": 4321, "features": 7, "labels": 4, "cardinality": 1.5}}
        },
    )
    files = make_report(results).files
    for path, content in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(content)
    text = " ".join("".join(compile_pdf("experiments", tmp_path)).split())
    assert "4321 7 4" in text and "1.500 0.375" in text and 's = ["a", null]' in text
    parts = {path for path in files if "/" in path and path.endswith((".tex", ".pdf"))}
    assert set(re.findall(r"{(\w+/.*?)}", files["experiments.tex"].decode())) == parts
    assert {re.match(r"figures/(\w+)", path)[1] for path in parts if path.endswith("pdf")} == {
        "cd",
        "noise",
        "sweep",
        "convergence",
    }
    assert files["report.html"].count(b"<svg") == 4
    assert "Type 3" not in subprocess.check_output(["pdffonts", "experiments.pdf"], cwd=tmp_path, text=True)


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


def test_the_signs_of_captions_and_method_names_print_as_themselves(tmp_path):
    title = "“quoted” ‘so’ … ≤ ≥ ≠ ≈ → ← · √ • ‡ ★ § ° ′ − µ ϵ ϕ ℓ₂,₁ x³ x⁻¹ non‑breaking"
    text = "".join(typeset([TextTable("signs", title, ["a", "b"], [Block([["x", "y"]])])], tmp_path))
    assert "U+" not in text and "“quoted”" in text and "≥" in text


def test_long_settings_fit_a_column(make_results, tmp_path):
    methods = [
        {"name": f"A pipeline with a long name, number {n}", "method": f"P{n}({'WideName(), ' * 83})"}
        for n in range(3)
    ]
    methods.append({"name": "tuned", "method": "br", "grid": {"ridge": list(range(3000))}})
    results = make_results(datasets=["x"], methods=methods, metrics=["coverage"], tables={"width": "column"})
    files = make_report(results).files
    typeset((files["tables/scores.tex"] + files["tables/settings.tex"]).decode(), tmp_path)


def test_friedmans_table_stays_whole_in_a_column(make_results, tmp_path):
    results = make_results(datasets=DATASETS, methods=METHODS[:3], tables={"width": "column"})
    (table,) = (table for table in all_tables(results) if table.name == "friedman")
    source = to_latex(table, LatexStyle(width="column"))
    assert "".join(typeset(rf"\setlength{{\columnwidth}}{{229pt}}{source}", tmp_path)).count("Metric") == 1


def grid_table(name, n_columns, n_rows=2):
    header = [name, *(f"M{column}" for column in range(n_columns))]
    rows = [[f"row{row}", *["0.123±0.456●"] * n_columns] for row in range(n_rows)]
    return TextTable("t", "T", header, [Block(rows)], ["A remark."])


@pytest.mark.parametrize("document_class", TEMPLATES)
def test_only_what_tex_finds_too_wide_at_7_pt_is_cut(document_class, tmp_path):
    source, cases = fitting_macro(), [(width, n) for width in ("column", "page") for n in range(3, 14)]
    for width, n in cases:
        text = to_float(grid_table(f"{width}{n}x", n), LatexStyle(f"{width}{n}", width))
        tabular = re.search(r"(?s)\\begin{tabular}.*\\end{tabular}", text)[0]
        source += text + (
            rf"\sbox0{{\fontsize{{7}}{{8}}\selectfont\tabcolsep=1.5pt {tabular}}}"
            rf"\typeout{{needs \the\wd0 of \the\{'textwidth' if width == 'page' else 'columnwidth'}}}"
        )
    text = "".join(typeset(source, tmp_path, document_class))
    widths = re.findall(r"needs (.*)pt ?of (.*)pt", (tmp_path / "paper.log").read_text(errors="replace"))
    fits = [float(needed) <= float(available) for needed, available in widths]
    assert [text.count(f"{width}{n}x") == 1 for width, n in cases] == fits and len(set(fits)) == 2
    assert text.count("0.456") == sum(2 * n for _, n in cases)


def test_eight_marked_methods_fill_one_page_of_ieeetran_and_four_one_column(make_results, tmp_path):
    source = ""
    for methods, width, metrics in (
        ([*METHODS, "mlknn"], "page", []),
        (["Ours", "Ours without the graph term", "Ours without weights", "Neither"], "column", ["coverage"]),
    ):
        style = {"tables": {"marks": True, "width": width}, "tests": {"per_dataset": "paired-t"}}
        results = make_results(methods=methods, datasets=DATASETS, metrics=metrics, **style)
        latex = to_latex(all_tables(results)[0], LatexStyle(width, width))
        assert latex.count(r"$\pm$0.010") == len(results.scores) / 10  # each cell is written once
        source += latex
    text = "".join(typeset(source, tmp_path, "[conference]{IEEEtran}"))
    assert text.count("Data set") == 2 and "continued" not in text


@pytest.mark.parametrize("packages", ["", r"\usepackage{graphicx}"])
def test_a_table_that_may_not_be_split_shrinks_and_notes_can_be_left_out(tmp_path, packages):
    whole = to_latex(grid_table("whole", 7), LatexStyle("a", split=False, notes=False))
    text = "".join(typeset(whole + to_latex(grid_table("cut", 7)), tmp_path, "{article}" + packages))
    assert (text.count("whole"), text.count("cut"), text.count("A remark.")) == (1, 2, 1)


def test_a_table_is_turned_only_if_that_spares_a_cut(tmp_path):
    wide, square = (replace(grid_table("upright", 12, n), columns_are="turned") for n in (2, 12))
    assert re.findall("upright|turned", "".join(typeset([wide], tmp_path))) == ["turned"]
    assert set(re.findall("upright|turned", "".join(typeset([square], tmp_path)))) == {"upright"}


def test_notes_longer_than_a_page_are_continued(tmp_path):
    table = replace(grid_table("t", 2), notes=["Something to be said of this table."] * 400)
    assert "".join(typeset([table], tmp_path)).count("Something") == 400


def test_without_its_fitting_line_a_table_is_a_plain_float(tmp_path):
    plain = re.sub(r"\\reliabfit.*", "", to_float(grid_table("t", 2), LatexStyle(bare_labels=True)))
    assert "".join(typeset(plain, tmp_path)).count("0.456") == 4


def test_every_sign_that_a_title_may_have_is_typeset(tmp_path):
    sources = [*(f"a\\{name} b" for name in SYMBOLS), *(f"\\{name}{{A}}" for name in (*FONTS, *ACCENTS))]
    titles = [with_formulas(f"${source}$") for source in (*sources, r"\sqrt{x'}_{\text{a-b c}}", r"\frac12")]
    assert all(map(text_width, titles))  # by matplotlib
    table = TextTable("t", " ".join(titles[-20:]), ["a", "b"], [Block([[title, "x"] for title in titles])])
    text = "".join(typeset([table], tmp_path))
    assert "λ" in text and "mathcal" not in text


def test_citations_resolve_with_and_without_bibtex(make_results, tmp_path):
    ours = {"name": "ours", "method": "mine:M", "title": r"Ours-$\mathbb{R}^\ell$", "cite": "mine2026"}
    results = make_results(datasets=["yeast"], methods=[ours, "clr", "reliab"], metrics=["coverage"])
    for path, content in make_report(results).files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(content)
    (tmp_path / "own.bib").write_text("@misc{mine2026, author = {A. Writer}, year = {2026}}")
    compile_pdf("experiments", tmp_path)
    alone = " ".join("".join(compile_pdf("experiments", tmp_path)).split())
    assert (
        "CLR [2] and RELIAB [3] on 1 data set: yeast [4]" in alone and "Elisseeff and Weston, 2001" in alone
    )
    log = subprocess.check_output(["bibtex", "experiments"], cwd=tmp_path, text=True)
    assert "Warning" not in log
    text = " ".join("".join(compile_pdf("experiments", tmp_path)).split())
    assert "[1] A. Writer, 2026" in text and "Labeling-Importance" in text and "[?]" not in text


def test_characters_that_babel_makes_active_do_no_harm(tmp_path):
    active = "".join(rf"\catcode`\{char}=13 \def{char}{{(active)}}" for char in "!?<>|")
    table = to_latex(replace(grid_table("t", 12), columns_are="turned"), LatexStyle(bare_labels=True))
    text = "".join(typeset(active + table + "!", tmp_path))
    assert text.count("0.456") == 24 and text.count("(active)") == 1


def test_a_table_can_be_read_back_from_its_file(tmp_path):
    (tmp_path / "t.tex").write_text(to_latex(grid_table("Data", 2)))
    assert read_typeset(tmp_path / "t.tex", None).header == ["Data", "M0", "M1"]
