import pandas as pd
import pytest

from reliab_cli.report.figures.diagrams import joined_ranks
from reliab_cli.stats.comparison import compare


@pytest.mark.parametrize(
    ("post_hoc", "control", "spans"),
    [
        ("bonferroni-dunn", "a", [(1, 2)]),  # the CD is 1.77
        ("bonferroni-dunn", "c", [(2, 4)]),
        ("nemenyi", "a", [(1, 2), (2, 3), (3, 4), (4, 5)]),  # the CD is 1.93
    ],
)
def test_thick_lines_join_the_methods_within_one_cd(post_hoc, control, spans):
    means = pd.DataFrame([[1.0, 2, 3, 4, 5]] * 10, columns=list("abcde"))
    assert joined_ranks(compare(means, higher_is_better=False, control=control).ranking, post_hoc) == spans
