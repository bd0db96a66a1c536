"""The report of `reliab evaluate`."""

import json
import re
import shutil
import subprocess
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve

from reliab_cli import fit_model
from reliab_cli.report.figures.model_plots import calibration_bins, recall_and_precision

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
LABELS = ["<script>alert(1)</script>", "_$x^2$ & 中文", "</svg><img src=x>"]
TEXT = '<img src="x.png"> {{ 7 }} ' + "long" * 80
PROBE = """<script>addEventListener("load", () => { document.body.textContent = JSON.stringify({
  text: document.body.innerText,
  foreign: document.querySelectorAll("script, img, [src], a[href], link").length,
  figures: [...document.querySelectorAll("svg")].map(e => e.getBoundingClientRect().height),
  overflow: document.documentElement.scrollWidth - innerWidth,
}) })</script>"""


def test_the_curves_are_those_of_scikit_learn():
    random = np.random.default_rng(0)
    scores = random.random(200).round(2) * 0.98 + 0.0011
    truth = random.random(200) < scores
    precision, recall, _ = precision_recall_curve(truth, scores)
    ours = set(zip(*recall_and_precision(scores, truth), strict=True))
    assert len(ours) == len(set(scores[truth])) and ours <= set(zip(recall, precision, strict=True))
    mean, share, spans = calibration_bins(scores, truth, np.linspace(0, 1, 11))
    np.testing.assert_allclose([share, mean], calibration_curve(truth, scores, n_bins=10))
    last = truth[scores > 0.9]
    np.testing.assert_allclose(
        spans[:, -1], binomtest(last.sum(), len(last)).proportion_ci(method="wilson"), atol=1e-4
    )


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_page_in_a_browser(reliab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(120, 3)), columns=list("xyz"))
    table[LABELS], table["note"] = (table + random.normal(size=(120, 3)) > 0.5).to_numpy(), TEXT
    for name, method in (("<b>m", "br-l2"), ("other", "mlknn")):
        fit_model(table[:60], method, labels=LABELS, text="note", folds=0).save(name)
    table[60:].to_csv("test.csv", index=False)
    Path("page.html").write_text("<p>Mine</p>")
    command = ("evaluate", "<b>m", "test.csv", "--against", "other", "-o", "page.html")
    assert "--force" in reliab(*command).stderr
    assert reliab(*command, "--force").exit_code == 0
    page = Path("page.html").read_text("utf-8")
    assert reliab(*command).exit_code == 0 and Path("page.html").read_text("utf-8") == page

    Path("page.html").write_text(
        re.sub(r"<meta http-equiv.*", "", page) + PROBE, "utf-8"
    )  # it bars the probe
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"]
    browser = [
        CHROMIUM,
        *options,
        f"--user-data-dir={tmp_path / 'profile'}",
        (tmp_path / "page.html").as_uri(),
    ]
    dom = subprocess.run(browser, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    seen = json.loads(unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))
    for text in (
        *LABELS,
        TEXT,
        "<b>m on 60 rows of test.csv",
        "Against other",
        "often confused",
        "Calibration",
    ):
        assert text in seen["text"]
    assert seen["foreign"] == 1  # the probe
    assert len(seen["figures"]) == 3 and min(seen["figures"]) > 100 and seen["overflow"] <= 0
