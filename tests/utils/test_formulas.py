import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from matplotlib.mathtext import MathTextParser

from reliab_cli.report.render import latex_text, markdown
from reliab_cli.utils.formulas import has_formula, parse_formula, segments, with_formulas


@pytest.mark.parametrize(
    ("source", "tex", "html"),
    [
        (r"\lambda_1", r"\lambda_{1}", "<i>λ</i><sub>1</sub>"),
        (r"\mathcal L_{\text{a b}}", r"\mathcal{L}_{\mathrm{a\ b}}", "ℒ<sub>a b</sub>"),
        (
            r"α x \le \bm{w}'",
            r"\alpha x\leq\boldsymbol{w}^{\prime}",
            "<i>α</i><i>x</i>≤<b><i>w</i></b><sup>′</sup>",
        ),
        (r"\frac{1}{2-\hat k}", r"\frac{1}{2-\hat{k}}", "1/(2−<i>k\u0302</i>)"),
        ("<b>", "< b>", "&lt;<i>b</i>&gt;"),
    ],
)
def test_a_formula_is_written_anew(source, tex, html):
    formula = parse_formula(source)
    assert (formula.tex(), formula.html()) == (tex, html.replace(r"\u0302", "\u0302"))


@pytest.mark.parametrize(
    "source",
    [r"\input{x}", r"\def\a{}", "^^5cinput", "a%", "#1", "a&b", "x^", "x_1_2", "{x", "x}", r"a\\b", "数"],
)
def test_other_commands_and_broken_formulas_are_refused(source):
    with pytest.raises(ValueError, match="cannot typeset"):
        with_formulas(f"Ours ${source}$")


@pytest.mark.parametrize("title", ["US$", "$5 or $10", r"a_b \input{x} 50%", "$ $"])
def test_all_else_stays_text(title):
    assert with_formulas(title) == title and not has_formula(title)


def test_each_language_escapes_the_text_around_a_formula():
    title = with_formulas(r"a_b & \$1 $|x|^2$")
    assert latex_text.prose(title) == r"a\_b \& $\$$1 $\vert x\vert^{2}$"
    assert markdown.escape(title) == r"a_b & \$1 $\vert x\vert^{2}$"


def test_a_name_cannot_pass_a_command_off_as_a_formula():
    marked = with_formulas("$x$").replace("x", r"\input{y}")
    assert list(filter(None, segments(marked))) == [r"\input{y}"]


PIECES = [
    *"x1_^{}' -|<",
    r"\alpha",
    r"\frac",
    r"\hat",
    r"\text",
    r"\mathcal",
    r"\sqrt",
    r"\,",
    "{y}",
    r"\log",
]


@given(
    st.lists(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join), min_size=10, max_size=10)
)
@example(
    ["{}", "x{}", "_1", "x^{y^{z^{w}}}", r"\frac{\frac{\frac12}2}2", r"\hat{\text{a-b}}", "{x_1}_2", r"\,"]
)
def test_matplotlib_sets_whatever_is_accepted(sources):
    for source in sources:
        try:
            tex = parse_formula(source).tex()
        except ValueError:
            continue
        assert MathTextParser("path").parse(f"a ${tex}$").width > 0
        assert re.sub(r"[{}]", "", parse_formula(tex).tex()) == re.sub(r"[{}]", "", tex) or "-" in tex
