"""Train several models under one recipe, and say with intervals whether they differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ultralytics.utils import LOGGER

from insulator_yolo.errors import InputError
from insulator_yolo.files.atomic import replacing
from insulator_yolo.studies.devices import list_devices, run_jobs
from insulator_yolo.studies.effects import Gain, gains
from insulator_yolo.studies.jobs import Schedule
from insulator_yolo.studies.plan import MAX_SEEDS, Plan, make_plan
from insulator_yolo.studies.plots import draw_plots
from insulator_yolo.studies.records import Job, Result
from insulator_yolo.studies.scoring import measure_cost
from insulator_yolo.studies.tables import Table, as_latex, as_markdown, flat_results, make_tables, write_csv


@dataclass
class Study:
    """A study as far as it has run.

    Attributes:
        out: Its folder.
        results: The lines of `results.csv`.
        gains: Each claim whose rows have run.
        tables: The content of `table.md`.
        unfinished: The rows that lack one or more of their seeds.
    """

    out: Path
    results: list[dict]
    gains: list[Gain]
    tables: list[Table]
    unfinished: list[str]


def study(
    models: str | Path | Sequence[str | Path],
    data: str | Path | None = None,
    out: str | Path = "runs/study",
    *,
    seeds: int | None = None,
    only: str | Sequence[str] = (),
    split: str | None = None,
    device: str | int | Sequence | None = None,
    allow_leaks: bool = False,
    **train: Any,
) -> Study:
    """Train and score each row that `out` does not hold yet, and write the tables and plots of all that it does.

    Args:
        models: Model YAMLs or checkpoints with the baseline first, or one plan file.
        data: The data YAML. In a plan, it is for the rows that name none of their own.
        out: The study's folder. A run that was killed there is resumed.
        seeds: How often each row is trained. A verdict needs two or more.
        only: The rows to run now, in which `*` stands for any text. By default, all.
        split: `test` or `val`. By default, test if the dataset has it.
        device: As in Ultralytics, but with several, each runs a row of its own.
        allow_leaks: Whether splits may share photos, to compare with a paper.
        **train: Ultralytics' training arguments, and `crops` and `noise`. They outrank a plan's.

    Returns:
        The figures, and the rows that are still to run.

    Raises:
        InputError: Before any training, if an input cannot be used or `out` holds runs under another recipe. After
            the other rows are written, if a row has failed.
    """
    plan = make_plan([models] if isinstance(models, str | Path) else models)
    _override(plan, data, seeds, split, allow_leaks, train)
    devices = list_devices(device)
    out = Path(out).absolute()
    _claim_folder(out)
    schedule = Schedule(plan, out, [only] if isinstance(only, str) else only)

    failures = _run(schedule, schedule.trainings, devices)
    ready = [job for job in schedule.combinations if _has_members(job, failures)]
    failures |= _run(schedule, ready, devices)
    _add_costs(schedule.jobs(), devices[0])
    finished = _write_report(schedule)
    if failures:
        lines = [f"{name}, seed {seed}: {reason}" for (name, seed), reason in failures.items()]
        raise InputError("\n".join(["These runs failed. The same command tries them again:", *lines]))
    return finished


def _override(
    plan: Plan, data: str | Path | None, seeds: int | None, split: Any, allow_leaks: bool, train: dict[str, Any]
) -> None:
    """Let the caller's arguments outrank the plan's."""
    if seeds is not None and not 1 <= seeds <= MAX_SEEDS:
        raise InputError(f"--seeds must be between 1 and {MAX_SEEDS}, not {seeds}")
    if split not in (None, "val", "test"):
        raise InputError(f"--split must be test or val, not {split}")
    plan.data = str(data) if data else plan.data
    plan.split = split or plan.split
    plan.allow_leaks |= allow_leaks
    plan.train |= train
    for row in plan.rows.values():
        row.seeds = seeds or row.seeds
        row.train = {key: value for key, value in row.train.items() if key not in train}


def _claim_folder(out: Path) -> None:
    """A training run's folder, for one, has a `results.csv` that a study would overwrite."""
    ignore_file = out / "runs/.gitignore"
    is_a_study = ignore_file.exists() or any(out.glob("results/*-seed*.json"))
    if not is_a_study:
        for name in ("results.csv", "table.md", "table.tex", "map50.png", "gains.png", "cost.png", "runs"):
            if (out / name).exists():
                raise InputError(f"--out {out} holds no study, and has a {name} of its own. Choose another folder")
    with replacing(ignore_file) as draft:
        draft.write_text("*\n")  # so that the folder can be committed without its weights


def _run(schedule: Schedule, jobs: list[Job], devices: list[str]) -> dict[tuple[str, int], str]:
    """Run jobs, keep `results.csv` up to date, and give the reason for each row and seed that failed."""
    failures = {}
    for job, failure in run_jobs(jobs, devices):
        if failure:
            failures[job.name, job.seed] = failure
            continue
        LOGGER.info(f"Study: finished {job}, with mAP50 {Result.read(job.result_file).map50:.3f}")
        write_csv(schedule.results(), schedule.out / "results.csv")
    return failures


def _has_members(job: Job, failures: dict[tuple[str, int], str]) -> bool:
    return not any((name, job.seed) in failures for name in job.row.needs)


def _add_costs(jobs: list[Job], device: str) -> None:
    """Networks are timed last, on one device, when no row of this study is training."""
    for job in jobs:
        if not (job.weights.exists() and job.result_file.exists()):
            continue
        result = Result.read(job.result_file)
        if not result.cost:
            result.cost = measure_cost(job.weights, device)
            result.write(job.result_file)


def _write_report(schedule: Schedule) -> Study:
    plan, out = schedule.plan, schedule.out
    results = schedule.results()
    unfinished = []
    for name, row in plan.rows.items():
        if len(results.get(name, ())) < (row.seeds or plan.seeds):
            unfinished.append(name)
    found = gains(plan, results)
    tables = make_tables(plan, results, found)
    if results:
        write_csv(results, out / "results.csv")
        (out / "table.md").write_text("\n".join(map(as_markdown, tables)), encoding="utf-8")
        (out / "table.tex").write_text("\n".join(map(as_latex, tables)), encoding="utf-8")
        draw_plots(results, found, out)
    return Study(out, flat_results(results), found, tables, unfinished)
