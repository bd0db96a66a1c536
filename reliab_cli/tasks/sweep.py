"""A sweep: a method's test scores at each point of a grid. It shows them, and never chooses."""

import json
from functools import partial
from itertools import islice
from typing import Any

import pandas as pd

from reliab_cli.tasks.base import Arrays, Job, Scored


def sweep_job(points: list[tuple[dict[str, Any], Job]]) -> Job:
    """One job out of those of the points, so that a sweep is stored whole or not at all."""
    first = points[0][1]
    tasks = [task for _, job in points for task in job.tasks]
    return Job(first.dataset, first.method, tasks, partial(_score, points), is_sweep=True, timed=False)


def _score(points: list[tuple[dict[str, Any], Job]], arrays: list[Arrays]) -> Scored:
    rows, remaining = [], iter(arrays)
    for point, job in points:
        scores = job.score(list(islice(remaining, len(job.tasks)))).rows["scores"]
        by_metric = pd.DataFrame(scores, columns=["repeat", "fold", "metric", "value"]).groupby("metric")
        params = json.dumps(point, ensure_ascii=False)
        rows += [(params, metric, each.mean(), each.std()) for metric, each in by_metric["value"]]
    return Scored({"sweeps": rows})
