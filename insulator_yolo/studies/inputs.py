"""A study's datasets, models and training arguments: checked before anything trains, and named by their content."""

import inspect
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
import yaml
from ultralytics import YOLO
from ultralytics.cfg import get_cfg, smart_value
from ultralytics.data.utils import check_det_dataset
from ultralytics.utils import LOGGER
from ultralytics.utils.checks import check_yaml

from insulator_yolo.datasets.audit import BACKGROUND, audit
from insulator_yolo.datasets.data_yaml import label_file, load_yaml, split_pictures
from insulator_yolo.errors import InputError
from insulator_yolo.evaluation.detections import Split
from insulator_yolo.files.atomic import replacing
from insulator_yolo.files.digests import file_digest, short_hash
from insulator_yolo.files.shipped import user_or_shipped
from insulator_yolo.files.text import read_text
from insulator_yolo.model import has_fpa
from insulator_yolo.nn.registry import LAYERS, is_ours
from insulator_yolo.nn.user_layers import import_user_layers
from insulator_yolo.runtime.overrides import only_warnings
from insulator_yolo.studies.plan import plain_name

DATA_KEYS = ("crops", "noise")  # our trainer reads these from the data YAML
SET_BY_THE_STUDY = {"model", "project", "name", "exist_ok", "save_dir", "resume", "mode", "task", "cfg"}
OPTIONS_OF_THE_STUDY = {"data", "device", "split"}


def training_arguments(given: dict[str, Any], row: str) -> dict[str, Any]:
    """Check the training arguments of a row.

    Args:
        given: Ultralytics' arguments and `DATA_KEYS`. Text is read as the `yolo` command reads it.
        row: Its name, for errors.

    Returns:
        The arguments with their proper types.

    Raises:
        InputError: If one is unknown, out of range, or the study's to set.
    """
    for key in given:
        if key in SET_BY_THE_STUDY:
            raise InputError(f"{row}: a study sets `{key}` itself, so leave it out")
        if key in OPTIONS_OF_THE_STUDY:
            raise InputError(f"{row}: `{key}` does not go under `train`. Give it as --{key}")
    arguments = {}
    for key, value in given.items():
        is_written = isinstance(value, str | Path)
        arguments[key] = smart_value(str(value)) if is_written else value
    try:
        get_cfg(overrides={key: value for key, value in arguments.items() if key not in DATA_KEYS})
    except (SyntaxError, TypeError, ValueError) as error:
        first_line = str(error).strip().splitlines()[0]
        without_colours = re.sub(r"\x1b\[\d+m", "", first_line)
        raise InputError(f"{row}: {without_colours}") from None
    return arguments


class Dataset:
    """A dataset as a study uses it.

    Args:
        data: Its YAML, or a folder that has a `data.yaml`.
        split: The split to score. By default test, or val if there is no test.

    Raises:
        InputError: If it cannot be opened, or lacks that split.

    Attributes:
        name: That of its folder.
        digest: It changes with the classes, the labels, and the pictures' names and sizes, and not with the folder.
    """

    def __init__(self, data: str, split: str | None) -> None:
        file = user_or_shipped(data)
        self.file = (file / "data.yaml" if file.is_dir() else file).absolute()
        written = load_yaml(self.file)
        try:
            with only_warnings():
                self.content = check_det_dataset(str(self.file))
        except (OSError, SyntaxError, TypeError, ValueError, KeyError, RuntimeError) as error:
            raise InputError(f"{data}: {error}") from error
        self.name = plain_name(Path(self.content["path"]).name)

        pictures = split_pictures(written, self.file)
        self.split = split or ("test" if pictures.get("test") else "val")
        if not pictures.get(self.split):
            raise InputError(f"{data}: it has no pictures in a '{self.split}' split")
        listing = {name: sorted(map(_describe_picture, paths)) for name, paths in pictures.items()}
        settings = [written.get(key) for key in DATA_KEYS]
        self.digest = short_hash(list(self.content["names"].values()), listing, settings)

    def count_leaks(self) -> int:
        """Audit the dataset, and open each split that a run needs.

        Returns:
            How many val and test pictures show a photo of an earlier split.

        Raises:
            InputError: If one of those splits has no labels.
        """
        found = audit(self.file)
        broken = sum(problem.kind != BACKGROUND for problem in found.problems)
        if broken:
            LOGGER.warning(f"{self.file} has {broken} broken pictures or labels. `insulator-yolo audit` lists them.")
        for split in {"train", "val", self.split}:
            Split(self.file, split)  # this also writes the label cache, for which workers would race
        return sum(found.leaked().values())

    def for_training(self, arguments: dict[str, Any], folder: Path) -> Path:
        """Give the data YAML that one row trains on.

        Args:
            arguments: The row's training arguments.
            folder: Where a new YAML may be written.

        Returns:
            The dataset's own, or a copy that has the row's `DATA_KEYS`.
        """
        changes = {key: arguments[key] for key in DATA_KEYS if key in arguments}
        if not changes:
            return self.file
        content = load_yaml(self.file) | changes | {"path": str(self.content["path"])}
        return _save(yaml.safe_dump(content, allow_unicode=True), folder, "data.yaml")


def _describe_picture(path: Path) -> tuple[str, int, list[str]]:
    labels = label_file(path)
    numbers = read_text(labels).split() if labels.is_file() else []
    size = path.stat().st_size if path.is_file() else 0
    return path.name, size, numbers


class Model:
    """The model that a row starts from.

    Args:
        name: A model YAML or a checkpoint.
        changes: Pieces of the YAML's text, each with what replaces it.
        folder: Where the YAML is copied to, so that an edit during the study reaches no row.

    Raises:
        InputError: If the file is missing, or lacks a piece that is to be replaced.

    Attributes:
        file: The file to train.
        digest: It changes with the model and with the code of the user's layers in it, and not with YAML comments.
    """

    def __init__(self, name: str, changes: dict[str, str], folder: Path) -> None:
        self.name = name
        source = _find_model(name)
        if source.suffix == ".pt":
            if changes:
                raise InputError(f"{name}: `replace` edits a model YAML, and this is a checkpoint")
            self.file = source.absolute()
            self.digest = file_digest(source)
            return
        text = read_text(source)
        for old, new in changes.items():
            if old not in text:
                raise InputError(f"{name}: `replace` looks for '{old}', which is not in it")
            text = text.replace(old, new)
        self.file = _save(text, folder, Path(name).name)  # the name may choose the scale
        self.digest = short_hash(self.file.name, repr(load_yaml(self.file)), self._users_code(text))

    def check(self, needs_fpa: bool) -> None:
        """Build the model once, so that a mistake shows before any row has trained.

        Args:
            needs_fpa: Whether another row takes a photo's anomaly score from it.

        Raises:
            InputError: If it does not build, is no detector, or lacks the FPA that is needed.
        """
        yolo = self._build()
        if yolo.task != "detect":
            raise InputError(f"{self.name}: not a detector. Its task is '{yolo.task}'")
        if needs_fpa and not has_fpa(yolo.model):
            raise InputError(f"{self.name}: it has no FPA layer, and so no anomaly score for `boost`")

    def _build(self) -> Any:
        try:
            with only_warnings(), torch.random.fork_rng(devices=[]):
                return YOLO(self.file)
        except InputError as error:
            raise InputError(str(error).replace(str(self.file), self.name)) from error
        except Exception as error:  # a wrong row or a user's layer can raise anything
            raise InputError(f"{self.name}: it cannot be built: {error!r}") from error

    def _users_code(self, text: str) -> list[str]:
        """The source of each class in the model that comes from a file with a layer of the user's."""
        import_user_layers()
        homes = {cls.__module__ for name, cls in LAYERS.items() if name in text and not is_ours(cls)}
        if not homes:
            return []
        sources = []
        for cls in set(map(type, self._build().model.modules())):
            if cls.__module__ in homes:
                with suppress(OSError, TypeError):  # a class that was typed at a prompt has none
                    sources.append(inspect.getsource(cls))
        return sorted(sources)


def _find_model(name: str) -> Path:
    """Nothing is downloaded. Ultralytics keeps `yolo11n.yaml` and its other scales in `yolo11.yaml`."""
    file = user_or_shipped(name)
    if file.suffix not in (".yaml", ".yml", ".pt"):
        raise InputError(f"{name}: a model is a .yaml or .pt file. Write a training argument as KEY=VALUE")
    if file.is_file():
        return file
    if file.suffix != ".pt":
        without_scale = file.with_name(re.sub(r"(\d+)[nslmx]", r"\1", file.name, count=1))
        for candidate in (file, without_scale):
            if found := check_yaml(str(candidate), hard=False):
                return Path(found)
    raise InputError(f"{name}: no such model file")


def _save(text: str, folder: Path, name: str) -> Path:
    """Each text has a folder of its own, so that no file changes under a run that reads it."""
    file = folder / short_hash(text) / name
    if not file.exists():
        with replacing(file) as draft:
            draft.write_text(text, encoding="utf-8")
    return file
