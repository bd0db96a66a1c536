"""references.bib, and the same entries for a document that is compiled without BibTeX."""

from collections.abc import Iterator, Sequence

from reliab_cli.report.references import Reference, known_references
from reliab_cli.report.render.latex_text import escape
from reliab_cli.utils.wording import listed

_HEADING = (
    "% Written by reliab, with only the details that it has on record. Complete them in your own copy.\n"
)
_OWN_FILE = r"\IfFileExists{own.bib}{\def\bibfiles{references,own}}{\def\bibfiles{references}}"


def to_bibtex(keys: Sequence[str]) -> str:
    """Write the entries of these keys. The user's own keys get none, which would clash with the real one."""
    known = known_references()
    return "\n".join([_HEADING, *(_entry(key, known[key]) for key in keys if key in known)])


def bibliography_lines(keys: Sequence[str]) -> Iterator[str]:
    if not keys:
        return
    known = known_references()
    yield r"\bibliographystyle{unsrt}"
    yield _OWN_FILE
    yield "% Until BibTeX has run, the list below stands in for its output."
    yield r"\IfFileExists{\jobname.bbl}{\bibliography{\bibfiles}}{%"
    yield r"\immediate\write\csname @auxout\endcsname{\string\bibdata{\bibfiles}}"
    yield rf"\begin{{thebibliography}}{{{len(keys)}}}"
    for key in keys:
        yield rf"\bibitem{{{key}}} {escape(_in_words(known[key]) if key in known else key)}."
    yield r"\end{thebibliography}}"


def _entry(key: str, reference: Reference) -> str:
    # The braces keep a surname of several words whole, and a title's capitals.
    authors = (name if name == "others" else f"{{{escape(name)}}}" for name in reference.authors)
    fields = {
        "author": " and ".join(authors),
        "title": reference.title and f"{{{escape(reference.title)}}}",
        "booktitle": escape(reference.booktitle),
        "journal": escape(reference.journal),
        "year": reference.year,
    }
    kind = "inproceedings" if reference.booktitle else "article" if reference.journal else "misc"
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
    return f"@{kind}{{{key},\n{lines}}}\n"


def _in_words(reference: Reference) -> str:
    authors = listed(reference.authors).replace(" and others", " et al.")
    venue = reference.booktitle or reference.journal
    if not reference.title:
        return f"{authors}, {reference.year}"
    return f"{authors.removesuffix('.')}. {reference.title}{f'. {venue}' if venue else ''}, {reference.year}"
