"""Build YAMLs that have our layers, with Ultralytics' parser doing all the rest.

The stock parser cannot know our layers' widths. So each of our rows is built here, from the widths that the rows
before it give, and an `Index` row, which declares a width, stands in for it while the stock parser runs.
"""

import ast
import inspect
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from itertools import chain
from typing import Any, get_origin

import torch
from torch import nn
from ultralytics.nn.modules import Conv
from ultralytics.utils import LOGGER

from insulator_yolo.errors import InputError
from insulator_yolo.nn import LAYERS


def parse(stock: Callable, cfg: dict, ch: int, verbose: bool = True) -> tuple[nn.Sequential, list[int]]:
    """As `ultralytics.nn.tasks.parse_model`, which is passed as `stock`."""
    rows = deepcopy(cfg["backbone"] + cfg["head"])
    name = cfg.get("yaml_file", "Model YAML")
    if any(isinstance(value, str) for value in (cfg.get("nc"), *chain(*(cfg.get("scales") or {}).values()))):
        raise InputError(f"{name}: `nc` and `scales` must hold numbers, without quotes")
    if cfg.get("scales") and not cfg.get("scale"):
        cfg = {**cfg, "scale": next(iter(cfg["scales"]))}
        if len(cfg["scales"]) > 1:
            LOGGER.warning(f"no model scale passed. Assuming scale='{cfg['scale']}'.")
    if cfg.get("scales") and cfg["scale"] not in list(cfg["scales"]):
        known = ", ".join(map(str, cfg["scales"]))
        raise InputError(f"{name}: its name or `scale` asks for '{cfg['scale']}', but `scales` has only {known}")

    def stock_parse(some_rows: list) -> tuple[nn.Sequential, list[int]]:
        return stock({**cfg, "backbone": deepcopy(some_rows), "head": []}, ch, verbose=False)

    plain, ours, widths = list(rows), {}, {-1: ch}  # widths: of the picture and of our rows
    default_act = Conv.default_act
    try:
        if cfg.get("activation"):
            Conv.default_act = stock_parse([[-1, 1, "Conv", [8]]])[0][0].act
        for i, row in enumerate(rows):
            try:
                _check_form(row)
                if row[2] not in LAYERS:
                    continue
                inputs = _input_rows(row, i, LAYERS[row[2]])
                c1, repeats = _measure(stock_parse, plain[:i], inputs, row[1], widths)
                ours[i], widths[i] = _build(LAYERS[row[2]], c1, repeats, row[3], cfg)
            except InputError as error:
                raise InputError(f"{name}, row {i} {row}: {error}") from error
            plain[i] = [inputs[0] if len(inputs) == 1 and i else -1, 1, "Index", [widths[i], 0]]
    finally:
        Conv.default_act = default_act

    layers, saved = stock_parse(plain)
    for i, module in ours.items():
        kind = LAYERS[rows[i][2]]
        size = sum(p.numel() for p in module.parameters())
        vars(module).update(i=i, f=rows[i][0], type=f"{kind.__module__}.{kind.__name__}", np=size)
        layers[i] = module
        saved += [source % i for source in _as_list(rows[i][0]) if source != -1]
    if verbose:
        LOGGER.info(f"\n{'':>3}{'from':>20}{'n':>3}{'params':>10}  {'module':<45}arguments")
        for (source, repeats, _, args), m in zip(rows, layers):
            LOGGER.info(f"{m.i:>3}{source!s:>20}{repeats:>3}{m.np:>10}  {m.type:<45}{args}")
    return layers, sorted(set(saved))


def _as_list(value: Any) -> list:
    return value if isinstance(value, list) else [value]


def _check_form(row: list) -> None:
    if len(row) != 4 or not isinstance(row[3], list):
        raise InputError("write it as [from, repeats, module, [arguments]]")
    if not all(isinstance(number, int) for number in (*_as_list(row[0]), row[1])):
        raise InputError("`from` and `repeats` must be whole numbers, without quotes")


def _input_rows(row: list, i: int, kind: type) -> list[int]:
    """The rows that feed row `i`, counted from 0. The picture is -1."""
    if isinstance(row[0], list) and _first_parameter(kind).annotation is int:
        raise InputError(f"{row[2]} takes one input, so write `from` as a number such as -1, not as a list")
    if not isinstance(row[0], list) and _first_parameter(kind).annotation == list[int]:
        raise InputError(f"{row[2]} takes several inputs, so write `from` as a list such as [-1, 6]")
    sources = _as_list(row[0])
    if not sources or not all(-i <= s < i or s == -1 for s in sources):
        raise InputError(f"`from` must name rows before this one, 0 to {i - 1}, or -1 for the last of them")
    return [s + i if s < 0 else s for s in sources]


def _first_parameter(kind: type) -> inspect.Parameter:
    return next(iter(inspect.signature(kind).parameters.values()))


def _measure(stock_parse: Callable, before: list, inputs: list[int], repeats: int, known: dict) -> tuple[list, int]:
    """The widths of a row's inputs and its repeats at this scale, read from probe rows that hold no weights."""
    unknown = [row for row in inputs if row not in known]
    probes = [[-1, repeats, "nn.Identity", []]]
    if unknown:  # a Detect row also settles `Detect.legacy`, which our heads inherit
        probes.append([unknown, 1, "Detect", [1]])
    with torch.device("meta"):
        built = stock_parse([*before, *probes] if unknown else probes)[0][-len(probes) :]
    found = {row: branch[0].conv.in_channels for row, branch in zip(unknown, built[-1].cv2)} if unknown else {}
    return [{**known, **found}[row] for row in inputs], len(built[0]) if isinstance(built[0], nn.Sequential) else 1


def _build(kind: type, inputs: list, repeats: int, args: list, cfg: dict) -> tuple[nn.Module, Any]:
    """A row's module and its output width."""
    first, *parameters = inspect.signature(kind).parameters.values()
    several = first.annotation == list[int]
    if first.annotation in (int, list[int]) and not all(isinstance(width, int) for width in inputs):
        raise InputError("its input is a whole pyramid, so pick one map of it with a Level row first")
    if several and repeats > 1:
        raise InputError(f"{kind.__name__} joins several inputs and cannot repeat, so set repeats to 1")
    positional = [p for p in parameters if p.kind != p.KEYWORD_ONLY]
    keywords = {p.name: cfg[p.name] for p in parameters if p.kind == p.KEYWORD_ONLY and p.name in cfg}
    values = _check_arguments(kind.__name__, positional, [_evaluate(arg, cfg) for arg in args])
    width, modules = inputs if several else inputs[0], []
    for _ in range(repeats):
        modules.append(kind(width, *values, **keywords))
        width = getattr(modules[-1], "c2", _as_list(width)[0])
    return nn.Sequential(*modules) if repeats > 1 else modules[0], width


def _evaluate(arg: Any, cfg: dict) -> Any:
    if arg in ("nc", "anchors") and arg in cfg:
        return cfg[arg]
    if isinstance(arg, str):
        with suppress(ValueError, SyntaxError):  # YAML reads 1e-2 and None as text
            return ast.literal_eval(arg)
    return arg


def _check_arguments(name: str, parameters: list[inspect.Parameter], values: list) -> list:
    usage = ", ".join(p.name if p.default is p.empty else f"{p.name}={p.default}" for p in parameters)
    usage = f"{name} takes [{usage}], and channel counts are inferred"
    if not sum(p.default is p.empty for p in parameters) <= len(values) <= len(parameters):
        raise InputError(f"it has {len(values)} arguments, but {usage}")
    for parameter, value in zip(parameters, values):
        kind = get_origin(parameter.annotation) or parameter.annotation
        if kind in (int, float, bool, str, list) and type(value) not in ((int, float) if kind is float else (kind,)):
            raise InputError(f"{parameter.name} must be of type {kind.__name__}, not {value!r}. {usage}")
    return values
