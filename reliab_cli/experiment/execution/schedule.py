"""Which fits run together, and in what order."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import groupby

from reliab_cli.tasks.fits import Bundle, Fit, Job
from reliab_cli.utils.cost import Cost

WORKER_BYTES = 380 * 2**20  # Python, its libraries, the compiled solvers, and what earlier fits leave behind
_FIT_SECONDS = 0.005  # to check the input and build the method, however little it does


def make_bundles(work: Iterable[tuple[Job, Fit]]) -> list[Bundle]:
    """Group fits into bundles, the longest first, so that no long one is left for the end."""
    by_shared_work: dict[Hashable, list[tuple[Cost, Job, Fit]]] = defaultdict(list)
    # A fit that a sweep has too is timed as its method's own, apart from the other points.
    own_last = sorted(work, key=lambda item: not item[0].is_sweep)
    distinct = list({fit.key: (job, fit) for job, fit in own_last}.values())
    estimates = []
    for code, of_method in groupby(distinct, key=lambda item: item[1].spec.code):
        with code.importable():
            estimates += [fit.estimate() for _, fit in of_method]
    for (job, fit), (cost, shared_work) in zip(distinct, estimates, strict=True):
        cost = cost._replace(seconds=cost.seconds + _FIT_SECONDS)
        if job.is_sweep:
            shared_work = fit.shares_work and (job.method, fit.repeat, fit.fold)
        by_shared_work[(job.dataset, shared_work) if shared_work else fit.key].append((cost, job, fit))
    bundles = []
    for members in by_shared_work.values():
        # The cheap one first: BR's time is then its own, not the time to look up CLR's models.
        members.sort(key=lambda member: member[0].seconds)
        costs, jobs, fits = zip(*members, strict=True)
        bundles.append(
            Bundle(
                label=f"{'+'.join(dict.fromkeys(job.method for job in jobs))} on {jobs[0].dataset}",
                fits=list(fits),
                estimates=[((job.method, job.dataset), cost.seconds) for cost, job, _ in members],
                bytes=WORKER_BYTES + max(cost.bytes for cost in costs),
                advice={
                    job.method: f"on {job.dataset}: {cost.advice}" for cost, job, _ in members if cost.advice
                },
            )
        )
    return sorted(bundles, key=lambda bundle: -bundle.seconds)


def next_bundle(waiting: list[Bundle], running: list[Bundle], budget: float) -> Bundle | None:
    """Pick the longest bundle that the memory left can hold. One that exceeds the budget runs alone."""
    free = budget - sum(bundle.bytes for bundle in running)
    return next((bundle for bundle in waiting if not running or bundle.bytes <= free), None)
