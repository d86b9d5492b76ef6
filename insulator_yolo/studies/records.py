"""What a study keeps on disk: the job that each run is, and the result that it leaves."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from insulator_yolo.errors import InputError
from insulator_yolo.files.atomic import replacing
from insulator_yolo.studies.plan import Row


class _Record(BaseModel):
    @classmethod
    def read(cls, file: Path) -> Self:
        """Read one that `write` has written.

        Args:
            file: Its JSON.

        Returns:
            The record.

        Raises:
            InputError: If the file holds something else.
        """
        try:
            return cls.model_validate_json(file.read_bytes())
        except ValidationError as error:
            raise InputError(f"{file} is damaged, or is not a study's. Delete it to run it again") from error

    def write(self, file: Path) -> None:
        """Write it in one step.

        Args:
            file: Its JSON.
        """
        with replacing(file) as draft:
            draft.write_text(self.model_dump_json(exclude_unset=True) + "\n", encoding="utf-8")


class Recipe(_Record):
    """All that decides a run's score besides its seed. It holds on any machine.

    Attributes:
        model: The digest of the model, or of the recipes and options of a row that combines others.
        data: The digest of the dataset.
        split: The split that is scored.
        arguments: The training arguments.
    """

    model: str
    data: str
    split: str
    arguments: dict[str, Any] = {}

    def change_from(self, earlier: Recipe) -> str | None:
        """Say what is different.

        Args:
            earlier: The recipe of a run on disk.

        Returns:
            What that run had, such as `epochs=5`, or None if the two are the same.
        """
        for key in sorted(self.arguments.keys() | earlier.arguments.keys()):
            if key not in earlier.arguments:
                return f"no {key} argument"
            if key not in self.arguments or self.arguments[key] != earlier.arguments[key]:
                return f"{key}={earlier.arguments[key]}"
        if self.data != earlier.data:
            return "other pictures or labels"
        if self.split != earlier.split:
            return f"--split {earlier.split}"
        if self.model != earlier.model:
            return "another model, or other code in a layer"
        return None


class Cost(_Record):
    """A network's size and speed, on one square input of the size that it was trained on."""

    parameters: int
    gflops: float
    latency_ms: float
    timed_on: str


class Result(_Record):
    """The figures of one row at one seed.

    Attributes:
        model: The row's name.
        leaked: How many val and test pictures show a photo of an earlier split.
        minutes: Of training.
        ap50: By class. It is None for a class that the split lacks.
        rounds: For `map50` and `map50_95`, the figure followed by that on each resample of the photos. With these,
            rows are compared without their weights.
        members: The digests of the checkpoints that the row combines.
        chosen: The member that a `best_of` row took.
        auroc: For a boost by region, how well its score tells defects from clear regions, with its interval.
    """

    model: str
    seed: int
    data: str
    leaked: int
    recipe: Recipe
    hardware: str
    minutes: float | None = None
    precision: float | None
    recall: float | None
    map50: float
    map50_95: float
    val_map50: float | None = None
    ap50: dict[str, float | None]
    cost: Cost | None = None
    members: list[str] = []
    chosen: str | None = None
    auroc: tuple[float | None, tuple[float, float] | None] | None = None
    rounds: dict[str, list[float | None]]


class Job(_Record):
    """One row at one seed, with all that another process needs to run it.

    Attributes:
        out: The study's folder.
        name: The row's.
        model: The file that training starts from. A row that combines others has none.
        data: The data YAML to train on and score with.
        arguments: What `train` gets.
    """

    out: Path
    name: str
    seed: int
    row: Row
    recipe: Recipe
    model: Path | None = None
    data: Path
    data_name: str
    leaked: int = 0
    arguments: dict[str, Any] = {}

    def __str__(self) -> str:
        return f"{self.name}, seed {self.seed}"

    @property
    def result_file(self) -> Path:
        """It exists once the run is finished."""
        return self.out / "results" / f"{self.folder.name}.json"

    @property
    def folder(self) -> Path:
        """Ultralytics' run folder."""
        return self._folder_of(self.name)

    @property
    def recipe_file(self) -> Path:
        """The recipe of the weights in `folder`."""
        return self.folder / "recipe.json"

    @property
    def weights(self) -> Path:
        """The checkpoint to resume and to score."""
        return self.weights_of(self.name)

    def weights_of(self, row: str) -> Path:
        """Give the checkpoint of any row at this job's seed.

        Args:
            row: Its name.

        Returns:
            The path, whether or not it is trained yet.
        """
        return self._folder_of(row) / "weights/last.pt"

    def _folder_of(self, row: str) -> Path:
        return self.out / "runs" / f"{row}-seed{self.seed}"
