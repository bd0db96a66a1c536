"""Which tasks run together, and in what order."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from reliab_cli.tasks.base import Bundle, Job, Task
from reliab_cli.utils.cost import Cost

WORKER_BYTES = 380 * 2**20  # Python, its libraries, the compiled solvers, and what earlier tasks leave behind
_TASK_SECONDS = 0.005  # to check the input and build the method, however little it does


def make_bundles(work: Iterable[tuple[Job, Task]]) -> list[Bundle]:
    """Bundles, the longest first, so that no worker is left alone with a long one at the end."""
    families: dict[Hashable, list[tuple[Cost, Job, Task]]] = defaultdict(list)
    # A task that a sweep has too is timed as its method's own, apart from the other points.
    own_last = sorted(work, key=lambda item: not item[0].is_sweep)
    for job, task in {task.key: (job, task) for job, task in own_last}.values():
        with task.recipe.code.importable():
            cost, kin = task.estimate()
        cost = cost._replace(seconds=cost.seconds + _TASK_SECONDS)
        if job.is_sweep:
            kin = task.shares_work and (job.method, task.repeat, task.fold)
        families[(job.dataset, kin) if kin else task.key].append((cost, job, task))
    bundles = []
    for members in families.values():
        # The cheap one first: BR's time is then its own, not the time to look up CLR's models.
        members.sort(key=lambda member: member[0].seconds)
        costs, jobs, tasks = zip(*members, strict=True)
        bundles.append(
            Bundle(
                label=f"{'+'.join(dict.fromkeys(job.method for job in jobs))} on {jobs[0].dataset}",
                tasks=list(tasks),
                estimates=[((job.method, job.dataset), cost.seconds) for cost, job, _ in members],
                bytes=WORKER_BYTES + max(cost.bytes for cost in costs),
                advice={
                    job.method: f"on {job.dataset}: {cost.advice}" for cost, job, _ in members if cost.advice
                },
            )
        )
    return sorted(bundles, key=lambda bundle: -bundle.seconds)


def next_bundle(waiting: list[Bundle], running: list[Bundle], budget: float) -> Bundle | None:
    """The longest bundle that fits in the memory left. One that exceeds the whole budget runs alone."""
    free = budget - sum(bundle.bytes for bundle in running)
    return next((bundle for bundle in waiting if not running or bundle.bytes <= free), None)
