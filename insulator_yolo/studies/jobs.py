"""From a plan to the jobs that are left to do."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from insulator_yolo.errors import InputError
from insulator_yolo.files.digests import short_hash
from insulator_yolo.studies.effects import Results
from insulator_yolo.studies.inputs import DATA_KEYS, Dataset, Model, training_arguments
from insulator_yolo.studies.plan import Plan
from insulator_yolo.studies.records import Job, Recipe, Result

NO_PART_OF_A_RECIPE = ("workers", "cache", "plots", "verbose", "save_period")  # they may differ between machines


class Schedule:
    """The jobs of one call of a study.

    Args:
        plan: The study.
        out: Its folder.
        only: Names of the rows to run, in which `*` stands for any text. By default, all rows.

    Raises:
        InputError: If a row cannot run, or `out` holds a run of it under another recipe.

    Attributes:
        trainings: The jobs that train a network, or finish training and scoring one.
        combinations: The jobs that combine those networks, and so come after them.
    """

    def __init__(self, plan: Plan, out: Path, only: Sequence[str] = ()) -> None:
        self.plan = plan
        self.out = out
        self._datasets: dict[str, Dataset] = {}
        self._dataset_of_row: dict[str, Dataset] = {}
        self._models: dict[str, Model] = {}
        self._jobs: dict[str, list[Job]] = {}

        wanted = [job for name in _select(plan, only) for job in self._jobs_of(name)]
        for file in out.glob("results/*-seed*.json"):  # the tables have these too
            name = file.stem.rpartition("-seed")[0]
            if name in plan.rows:
                self._jobs_of(name)
        for job in self.jobs():
            _refuse_another_recipe(job)

        pending = [job for job in wanted if not job.result_file.exists()]
        self.combinations = [job for job in pending if not job.model]
        needed = {(name, job.seed) for job in self.combinations for name in job.row.needs}
        needed |= {(job.name, job.seed) for job in pending if job.model}
        trainings = [job for job in self.jobs() if (job.name, job.seed) in needed]
        self.trainings = sorted(trainings, key=lambda job: job.seed)  # so that an unfinished study has every row
        self._check_inputs()

    def jobs(self) -> list[Job]:
        """List the jobs of the rows that are wanted, are needed or have a result, in the plan's order."""
        return [job for name in self.plan.rows for job in self._jobs.get(name, ())]

    def results(self) -> Results:
        """Read the results that exist now."""
        results: Results = {}
        for job in self.jobs():
            if job.result_file.exists():
                results.setdefault(job.name, []).append(Result.read(job.result_file))
        return results

    def _jobs_of(self, name: str) -> list[Job]:
        if name not in self._jobs:
            make = self._training_jobs if self.plan.rows[name].model else self._combining_jobs
            self._jobs[name] = make(name)
        return self._jobs[name]

    def _training_jobs(self, name: str) -> list[Job]:
        row = self.plan.rows[name]
        inputs = self.out / "runs/inputs"
        arguments = training_arguments(self.plan.train | row.train, name)
        first_seed = arguments.pop("seed", 0)
        model = self._models[name] = Model(str(row.model), row.replace, inputs)
        dataset = self._dataset_of_row[name] = self._open(row.data or self.plan.data)
        decisive = {key: value for key, value in arguments.items() if key not in NO_PART_OF_A_RECIPE}
        recipe = Recipe(model=model.digest, data=dataset.digest, split=dataset.split, arguments=decisive)
        job = Job(
            out=self.out,
            name=name,
            seed=first_seed,
            row=row,
            recipe=Recipe.model_validate_json(recipe.model_dump_json()),  # as it will be read back
            model=model.file,
            data=dataset.for_training(arguments, inputs),
            data_name=dataset.name,
            arguments={key: value for key, value in arguments.items() if key not in DATA_KEYS},
        )
        seeds = range(first_seed, first_seed + (row.seeds or self.plan.seeds))
        return [job.model_copy(update={"seed": seed}) for seed in seeds]

    def _combining_jobs(self, name: str) -> list[Job]:
        """Each takes its members at its own seed."""
        row = self.plan.rows[name]
        parts = [self._jobs_of(part) for part in row.needs]
        recipes = [jobs[0].recipe for jobs in parts]
        if len({recipe.data for recipe in recipes}) > 1:
            raise InputError(f"{name}: the rows that it combines must have one dataset")
        common = sorted(set.intersection(*({job.seed for job in jobs} for jobs in parts)))
        count = row.seeds or self.plan.seeds
        if len(common) < count:
            raise InputError(f"{name}: it has {count} seeds, but the rows that it combines share {len(common)}")

        dataset = self._dataset_of_row[name] = self._dataset_of_row[row.members[0]]
        options = row.model_dump(include={"best_of", "fuse", "mirror", "boost", "boost_by"})
        digest = short_hash(options, [(recipe.model, sorted(recipe.arguments.items())) for recipe in recipes])
        recipe = Recipe(model=digest, data=dataset.digest, split=dataset.split)
        job = Job(out=self.out, name=name, seed=0, row=row, recipe=recipe, data=dataset.file, data_name=dataset.name)
        return [job.model_copy(update={"seed": seed}) for seed in common[:count]]

    def _open(self, data: str | None) -> Dataset:
        if not data:
            raise InputError("Name the dataset with --data, or with `data` in the plan")
        if data not in self._datasets:
            self._datasets[data] = Dataset(data, self.plan.split)
        return self._datasets[data]

    def _check_inputs(self) -> None:
        """Build each model and audit each dataset that is about to be used."""
        boosters = {job.row.boost for job in self.combinations if job.row.boost_by == "photo"}
        for name in dict.fromkeys(job.name for job in self.trainings):
            self._models[name].check(needs_fpa=name in boosters)
        leaks: dict[Dataset, int] = {}
        for job in self.trainings + self.combinations:
            dataset = self._dataset_of_row[job.name]
            if dataset not in leaks:
                leaks[dataset] = dataset.count_leaks()
            job.leaked = leaks[dataset]
            if job.leaked and job.model and not (self.plan.allow_leaks or job.row.allow_leaks):
                raise InputError(
                    f"{dataset.file}: {job.leaked} val or test pictures show a photo of an earlier split, so scores "
                    "would reward memory. Split it anew with `insulator-yolo prepare`, or pass --allow-leaks"
                )


def _select(plan: Plan, patterns: Sequence[str]) -> list[str]:
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in plan.rows):
            raise InputError(f"--only {pattern} is no row. The rows are {', '.join(plan.rows)}")
    return [name for name in plan.rows if any(fnmatchcase(name, pattern) for pattern in patterns or ["*"])]


def _refuse_another_recipe(job: Job) -> None:
    """Runs under two recipes must never meet in one table."""
    on_disk = {}
    if job.result_file.exists():
        on_disk[job.result_file] = Result.read(job.result_file).recipe
    if job.weights.exists():
        on_disk[job.folder] = Recipe.read(job.recipe_file)
    for recipe in on_disk.values():
        if change := job.recipe.change_from(recipe):
            places = " and ".join(map(str, on_disk))
            raise InputError(f"{job} was run with {change}. Choose another --out, or delete {places} to run it anew")
