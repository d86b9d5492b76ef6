"""What a study trains and claims: a plan file, or the plan that a list of models implies."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from insulator_yolo.datasets.data_yaml import load_yaml
from insulator_yolo.errors import InputError
from insulator_yolo.files.text import read_text

SHIPPED_PLANS = Path(__file__).with_name("plans")
MAX_ROWS = 1000
MAX_SEEDS = 100
MAX_NAME = 100


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int) else value


def _empty_if_none(value: object) -> object:
    return {} if value is None else value


def _as_row(value: object) -> object:
    return {"model": value} if isinstance(value, str) else value


type Value = bool | int | float | str | None
type Arguments = Annotated[dict[str, Value | list[Value]], BeforeValidator(_empty_if_none)]
type RowNames = Annotated[list[str], BeforeValidator(_as_list), Field(max_length=MAX_ROWS)]
type Seeds = Annotated[int, Field(ge=1, le=MAX_SEEDS)]


class _Strict(BaseModel):
    """A part of a plan, in which a key that we do not know is a mistake."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Row(_Strict):
    """One model to train, or one way of combining rows that are trained. docs/study.md explains the keys."""

    model: str | None = None
    replace: dict[str, str] = {}
    train: Arguments = {}
    data: str | None = None
    allow_leaks: bool = False
    seeds: Seeds | None = None
    paper: float | None = None

    best_of: RowNames = []
    fuse: RowNames = []
    mirror: bool = True
    boost: str | None = None
    boost_by: Literal["photo", "region"] = "photo"

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        keys_by_kind = {
            "model": {"replace", "train", "data", "allow_leaks"},
            "fuse": {"mirror", "boost", "boost_by"},
            "best_of": set(),
        }
        kinds = [kind for kind in keys_by_kind if getattr(self, kind)]
        if len(kinds) != 1:
            raise ValueError("a row needs exactly one of `model`, `fuse` and `best_of`")
        (kind,) = kinds
        given = self.model_dump(exclude_defaults=True).keys()
        unused = given - {kind, "seeds", "paper", *keys_by_kind[kind]}
        if unused:
            raise ValueError(f"`{min(unused)}` does not go with `{kind}`")
        if "boost_by" in given and not self.boost:
            raise ValueError("`boost_by` needs `boost`")
        return self

    @property
    def members(self) -> list[str]:
        """The rows whose detections this one combines."""
        return self.fuse or self.best_of

    @property
    def needs(self) -> list[str]:
        """The rows that must be trained before this one."""
        return [*self.members, self.boost] if self.boost else self.members


class Claim(_Strict):
    """That the mean score of `rows` is above that of `over`. `paper` is the gain in mAP50 that a paper reports."""

    rows: Annotated[RowNames, Field(min_length=1)]
    over: Annotated[RowNames, Field(min_length=1)]
    paper: float | None = None


class Plan(_Strict):
    """A whole study. Rows take `data`, `seeds` and `train` from here unless they have their own."""

    rows: Annotated[dict[str, Annotated[Row, BeforeValidator(_as_row)]], Field(min_length=1, max_length=MAX_ROWS)]
    claims: Annotated[dict[str, Claim], BeforeValidator(_empty_if_none), Field(max_length=MAX_ROWS)] = {}
    data: str | None = None
    allow_leaks: bool = False
    split: Literal["val", "test"] | None = None
    seeds: Seeds = 1
    train: Arguments = {}

    @model_validator(mode="after")
    def _names_fit(self) -> Self:
        trained = {name for name, row in self.rows.items() if row.model}
        for name, row in self.rows.items():
            if name != plain_name(name):
                raise ValueError(f"the row '{name}' names a folder, so write it as {plain_name(name)}")
            if untrained := set(row.needs) - trained:
                raise ValueError(f"the row '{name}' needs '{min(untrained)}', which is no row with a `model`")
        for text, claim in self.claims.items():
            for name, count in Counter(claim.rows + claim.over).items():
                if name not in self.rows:
                    raise ValueError(f"the claim '{text}' names '{name}', which is no row")
                if count > 1:
                    raise ValueError(f"the claim '{text}' names '{name}' twice")
        return self

    def claims_or_default(self) -> dict[str, Claim]:
        """Return the claims. A plan without any asks whether each row beats the first."""
        baseline, *others = self.rows
        return self.claims or {f"{name} beats {baseline}": Claim(rows=[name], over=[baseline]) for name in others}


def plain_name(text: str) -> str:
    """Make a name safe in a path and in a spreadsheet.

    Args:
        text: Any name.

    Returns:
        Its letters and digits, and the dots, hyphens and plus signs between them. Anything else becomes a hyphen.
    """
    return re.sub(r"[^\w.+-]+", "-", text)[:MAX_NAME].strip(".+-") or "unnamed"


def make_plan(files: Sequence[str | Path]) -> Plan:
    """Work out what to study.

    Args:
        files: One plan file, or the models to compare with the baseline first.

    Returns:
        The plan. A file that lies beside a plan file is given by its whole path.

    Raises:
        InputError: If a plan has a mistake or is not given alone, or a model is given twice.
    """
    paths = [_own_or_shipped(Path(file)) for file in files]
    if not paths:
        raise InputError("Give a plan file, or the models to compare with the baseline first")
    plans = list(filter(_is_plan, paths))
    if not plans:
        return _checked({"rows": _rows_of_models(paths)}, "The list of models")
    plan = _read_plan(plans[0])
    if len(paths) > 1:
        raise InputError(f"{plans[0]} is a plan, which lists its own models. Give it alone")
    return plan


def _own_or_shipped(file: Path) -> Path:
    shipped = SHIPPED_PLANS / file
    return shipped if not file.exists() and shipped.is_file() else file


def _is_plan(file: Path) -> bool:
    """Any YAML of the user's that is no model's."""
    is_yaml = file.suffix.lower() in (".yaml", ".yml")
    return is_yaml and file.is_file() and "backbone" not in load_yaml(file)


def _rows_of_models(files: list[Path]) -> dict[str, str]:
    """Rows are named after their files, with as many folders as tell them apart."""
    paths = [file.absolute().with_suffix("") for file in files]
    for depth in range(1, max(len(path.parts) for path in paths) + 1):
        names = [plain_name("-".join(path.parts[-depth:])) for path in paths]
        if len(set(names)) == len(names):
            return dict(zip(names, map(str, files)))
    raise InputError("Two of the models have one name. Give each once, or name the rows in a plan file")


def _read_plan(file: Path) -> Plan:
    _refuse_repeated_keys(file)
    content = load_yaml(file)
    if "rows" not in content:
        raise InputError(f"{file}: it has neither a model's `backbone` nor a plan's `rows`")
    plan = _checked(content, file)

    def beside_plan(name: str | None) -> str | None:
        if name and (file.parent / name).exists():
            return str(file.parent / name)
        return name

    plan.data = beside_plan(plan.data)
    for row in plan.rows.values():
        row.model = beside_plan(row.model)
        row.data = beside_plan(row.data)
    return plan


def _refuse_repeated_keys(file: Path) -> None:
    """YAML keeps only the last of two equal keys, so a row that was copied and not renamed would vanish."""
    pending = [yaml.compose(read_text(file), yaml.SafeLoader)]
    visited = set()
    while pending:
        node = pending.pop()
        if not isinstance(node, yaml.MappingNode) or node in visited:
            continue
        visited.add(node)
        keys = set()
        for key, value in node.value:
            if key.value in keys:
                raise InputError(f"{file}, line {key.start_mark.line + 1}: '{key.value}' is there twice")
            keys.add(key.value)
            pending.append(value)


def _checked(content: dict, source: object) -> Plan:
    try:
        return Plan.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        keys = [str(key) for key in first["loc"][:4]]
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            cause = "there is no such key. Training arguments go under `train`"
        raise InputError(": ".join([str(source), *keys, cause])) from None
