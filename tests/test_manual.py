"""The examples of the manual run as they are printed, in their order, and print what the manual shows."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FRACTION = re.compile(r"-?\d+\.\d+(?:e-\d+)?")


def is_alike(shown, printed):
    """Fractions may differ a little, as they do between processors. A line may end in `...`."""
    pattern = re.escape(" ".join(FRACTION.sub("#", shown).split())).replace(r"\.\.\.", ".*")
    pairs = zip(FRACTION.findall(shown), FRACTION.findall(printed), strict=False)
    return re.fullmatch(pattern, " ".join(FRACTION.sub("#", printed).split())) and all(
        abs(float(first) - float(second)) < 0.05 for first, second in pairs
    )


def run(command, reliab):
    program, *arguments = shlex.split(command, comments=True)
    if program == "reliab":
        result = reliab(*arguments)
        assert result.exit_code == 0, result.output
        return result.output
    if program == "cat":
        return Path(*arguments).read_text(encoding="utf-8")
    if not shutil.which("pdflatex"):
        pytest.skip("the rest of the page needs pdflatex")
    return subprocess.run(
        command, shell=True, check=True, capture_output=True, stdin=subprocess.DEVNULL
    ).stdout.decode()


def follow(text, reliab):
    """Save each block that starts with `# FILE`, and run the others. A console block also shows output."""
    for language, code in re.findall(r"```(\w*)\n(.*?)```", text, re.DOTALL):
        if named := re.match(r"# (\S+\.\w+)\n", code):
            Path(named[1]).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, {})
        elif language == "sh":
            for command in code.splitlines():
                run(command, reliab)
        elif language == "console":
            for session in re.split(r"(?m)^\$ ", code)[1:]:
                command, *shown = session.splitlines()
                printed = iter(output := run(command, reliab).splitlines())
                for line in filter(str.strip, shown):
                    assert any(is_alike(line, each) for each in printed), "\n".join([line, *output])


@pytest.mark.parametrize(
    ("page", "written"),
    [
        ("tutorial-method.md", ["results/study/tables/scores.tex", "results/study/experiments.pdf"]),
        ("tutorial-spreadsheet.md", ["report.html", "tagged.xlsx", "doubtful.csv"]),
        ("models.md", ["predicted.csv", "svm.reliab"]),
        ("quality.md", ["held-out.csv", "errors.csv", "report.html", "doubtful.csv"]),
        ("python.md", ["results/songs/scores.csv", "songs.reliab", "paper/experiments.tex"]),
    ],
)
def test_a_page_runs_from_top_to_bottom(page, written, reliab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow((ROOT / "docs" / page).read_text(encoding="utf-8"), reliab)
    assert all(Path(name).stat().st_size for name in written)


def test_the_first_command_of_the_readme_prints_what_it_shows(reliab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = re.search(r"```console\n.*?```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)
    follow(first[0], reliab)
    assert Path("results/emotions/report.html").stat().st_size


@pytest.mark.parametrize(
    "page",
    [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))],
    ids=lambda page: page.name,
)
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = []
    for link in re.findall(
        r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))
    ):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
