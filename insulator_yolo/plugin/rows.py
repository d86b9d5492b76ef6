"""One row of a model YAML: checking it against its layer's constructor, and building it."""

import ast
from annotationlib import Format
from contextlib import suppress
from inspect import Parameter, signature
from typing import Any, NamedTuple, get_origin, get_type_hints

from torch import nn

from insulator_yolo.errors import InputError
from insulator_yolo.nn import LAYERS

PICTURE = -1  # the number of the row before the first

# How a layer annotates its first parameter.
ONE_INPUT = int
SEVERAL_INPUTS = list  # as in list[int]

ACCEPTED_TYPES = {int: (int,), float: (int, float), bool: (bool,), str: (str,), list: (list,)}  # by annotation


class Row(NamedTuple):
    """A row as Ultralytics writes it: `[from, repeats, module, [arguments]]`."""

    source: int | list[int]
    repeats: int
    module: str
    arguments: list

    @property
    def sources(self) -> list[int]:
        """`from` as a list, even if it is one number."""
        return self.source if isinstance(self.source, list) else [self.source]


def read_row(written: list) -> Row:
    """Name the parts of a row.

    Args:
        written: The row as the YAML has it.

    Returns:
        The same values.

    Raises:
        InputError: If it does not have the form of a row.
    """
    if len(written) != len(Row._fields) or not isinstance(written[-1], list):
        raise InputError("write it as [from, repeats, module, [arguments]]")
    row = Row(*written)
    for number in (*row.sources, row.repeats):
        if not isinstance(number, int):
            raise InputError("`from` and `repeats` must be whole numbers, without quotes")
    return row


def input_rows(row: Row, index: int) -> list[int]:
    """Find the rows that feed one of ours.

    Args:
        row: A row whose module is in `LAYERS`.
        index: Its own number.

    Returns:
        Their numbers, counted from 0, or `PICTURE`.

    Raises:
        InputError: If `from` does not suit the layer, or names a row that does not come earlier.
    """
    takes = _parameters(row)[0].annotation
    is_list = isinstance(row.source, list)
    if is_list and takes is ONE_INPUT:
        raise InputError(f"{row.module} takes one input, so write `from` as a number such as -1, not as a list")
    if not is_list and takes is SEVERAL_INPUTS:
        raise InputError(f"{row.module} takes several inputs, so write `from` as a list such as [-1, 6]")
    allowed = {-1, *range(-index, index)}
    if not row.sources or not allowed.issuperset(row.sources):
        raise InputError(f"`from` must name rows before this one, 0 to {index - 1}, or -1 for the last of them")
    return [index + source if source < 0 else source for source in row.sources]


def build_row(row: Row, input_widths: list, repeats: int, cfg: dict) -> tuple[nn.Module, Any]:
    """Build one of our rows.

    Args:
        row: A row whose module is in `LAYERS`.
        input_widths: The width of each input. That of a pyramid is a dict of widths by level.
        repeats: The row's repeats at the YAML's scale.
        cfg: The whole YAML, whose top-level keys may be arguments.

    Returns:
        The row's module and its output width.

    Raises:
        InputError: If the inputs, repeats or arguments do not suit the layer.
    """
    first, *parameters = _parameters(row)
    joins_inputs = first.annotation is SEVERAL_INPUTS
    takes_maps = joins_inputs or first.annotation is ONE_INPUT
    if takes_maps and not all(isinstance(width, int) for width in input_widths):
        raise InputError("its input is a whole pyramid, so pick one map of it with a Level row first")
    if joins_inputs and repeats > 1:
        raise InputError(f"{row.module} joins several inputs and cannot repeat, so set repeats to 1")

    positional = []
    keywords = {}
    for parameter in parameters:
        if parameter.kind != Parameter.KEYWORD_ONLY:
            positional.append(parameter)
        elif parameter.name in cfg:
            keywords[parameter.name] = cfg[parameter.name]
    values = [_evaluate(argument, cfg) for argument in row.arguments]
    _check_arguments(row.module, positional, values)

    width = input_widths if joins_inputs else input_widths[0]
    modules = []
    for _ in range(repeats):
        module = LAYERS[row.module](width, *values, **keywords)
        modules.append(module)
        first_width = width[0] if isinstance(width, list) else width
        width = getattr(module, "c2", first_width)
    if repeats > 1:
        return nn.Sequential(*modules), width
    return modules[0], width


def _parameters(row: Row) -> list[Parameter]:
    """The named parameters of a layer's constructor, each annotated with a bare class where it has a known one.

    Annotations may be text, as under `from __future__ import annotations`, and may name what is never imported.
    """
    layer_class: Any = LAYERS[row.module]
    hints = get_type_hints(layer_class.__init__, format=Format.FORWARDREF)
    parameters = []
    for parameter in signature(layer_class, annotation_format=Format.FORWARDREF).parameters.values():
        if parameter.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            hint = hints.get(parameter.name)
            parameters.append(parameter.replace(annotation=get_origin(hint) or hint))
    if not parameters:
        raise InputError(f"the constructor of {row.module} must take its input's width first, as in `c1: int`")
    return parameters


def _evaluate(argument: Any, cfg: dict) -> Any:
    if argument in ("nc", "anchors") and argument in cfg:
        return cfg[argument]
    if isinstance(argument, str):
        with suppress(ValueError, SyntaxError):  # YAML reads 1e-2 and None as text
            return ast.literal_eval(argument)
    return argument


def _check_arguments(layer_name: str, parameters: list[Parameter], values: list) -> None:
    required = 0
    described = []
    for parameter in parameters:
        if parameter.default is Parameter.empty:
            required += 1
            described.append(parameter.name)
        else:
            described.append(f"{parameter.name}={parameter.default}")
    usage = f"{layer_name} takes [{', '.join(described)}], and channel counts are inferred"
    if not required <= len(values) <= len(parameters):
        raise InputError(f"it has {len(values)} arguments, but {usage}")

    for parameter, value in zip(parameters, values):
        expected = parameter.annotation
        if expected in ACCEPTED_TYPES and type(value) not in ACCEPTED_TYPES[expected]:
            raise InputError(f"{parameter.name} must be of type {expected.__name__}, not {value!r}. {usage}")
