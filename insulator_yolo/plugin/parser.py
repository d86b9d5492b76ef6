"""Build YAMLs that have our layers, with Ultralytics' parser doing all the rest.

The stock parser cannot know our layers' widths. So each of our rows is built here, from the widths that the rows
before it give, and an `Index` row, which declares a width, stands in for it while the stock parser runs.
"""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from itertools import chain
from typing import Any

import torch
from torch import nn
from ultralytics.nn.modules import Conv
from ultralytics.utils import LOGGER

from insulator_yolo.errors import InputError
from insulator_yolo.nn import LAYERS
from insulator_yolo.plugin.rows import PICTURE, Row, build_row, input_rows, read_row

StockParser = Callable[[list[Row]], tuple[Any, list[int]]]  # rows to their layers and the saved rows


def parse(stock: Callable, cfg: dict, ch: int, verbose: bool = True) -> tuple[nn.Sequential, list[int]]:
    """Build a model's layers, as `ultralytics.nn.tasks.parse_model` does.

    Args:
        stock: That function.
        cfg: The content of the model's YAML.
        ch: The picture's channels.
        verbose: Whether to log a table of the rows.

    Returns:
        A module for each row, and the numbers of the rows whose outputs later ones need.

    Raises:
        InputError: If the YAML has a mistake. The message names the file and the row.
    """
    cfg = _with_scale(cfg)
    stock_parse = partial(_parse_stock_rows, stock, cfg, ch)
    default_act = Conv.default_act
    try:
        if cfg.get("activation"):  # our layers use it too, and the stock parser knows how to read it
            probe, _ = stock_parse([Row(-1, 1, "Conv", [8])])
            Conv.default_act = probe[0].act
        rows, stock_rows, our_modules = _build_our_rows(stock_parse, cfg, ch)
    finally:
        Conv.default_act = default_act

    layers, saved = stock_parse(stock_rows)
    for index, module in our_modules.items():
        row = rows[index]
        _label(module, index, row)
        layers[index] = module
        saved += [source % index for source in row.sources if source != -1]
    if verbose:
        _log_table(rows, layers)
    return layers, sorted(set(saved))


def _file_name(cfg: dict) -> str:
    return cfg.get("yaml_file", "Model YAML")


def _with_scale(cfg: dict) -> dict:
    """The YAML with its `scale` checked, or set to the first of its `scales`."""
    scales = cfg.get("scales") or {}
    numbers = [cfg.get("nc"), *chain(*scales.values())]
    if any(isinstance(number, str) for number in numbers):
        raise InputError(f"{_file_name(cfg)}: `nc` and `scales` must hold numbers, without quotes")
    if not scales:
        return cfg
    known = list(scales)
    scale = cfg.get("scale")
    if not scale:
        scale = known[0]
        if len(known) > 1:
            LOGGER.warning(f"no model scale passed. Assuming scale='{scale}'.")
    if scale not in known:
        listed = ", ".join(map(str, known))
        raise InputError(f"{_file_name(cfg)}: its name or `scale` asks for '{scale}', but `scales` has only {listed}")
    return {**cfg, "scale": scale}


def _parse_stock_rows(stock: Callable, cfg: dict, ch: int, rows: list[Row]) -> tuple[nn.Sequential, list[int]]:
    """Have Ultralytics build these rows, under the YAML's other keys."""
    backbone = deepcopy([list(row) for row in rows])
    return stock({**cfg, "backbone": backbone, "head": []}, ch, verbose=False)


def _build_our_rows(stock_parse: StockParser, cfg: dict, ch: int) -> tuple[list[Row], list[Row], dict[int, nn.Module]]:
    """All the rows, the same with stand-ins for ours, and our modules by row number."""
    rows = []
    stock_rows: list[Row] = []
    modules = {}
    widths = {PICTURE: ch}  # of the picture and of our rows
    for index, written in enumerate(deepcopy(cfg["backbone"] + cfg["head"])):
        try:
            row = read_row(written)
            rows.append(row)
            if row.module not in LAYERS:
                stock_rows.append(row)
                continue
            inputs = input_rows(row, index)
            input_widths = _measure_widths(stock_parse, stock_rows, inputs, widths)
            repeats = _scaled_repeats(stock_parse, row.repeats)
            modules[index], widths[index] = build_row(row, input_widths, repeats, cfg)
        except InputError as error:
            raise InputError(f"{_file_name(cfg)}, row {index} {written}: {error}") from error
        source = inputs[0] if len(inputs) == 1 else -1
        stock_rows.append(Row(source, 1, "Index", [widths[index], 0]))
    return rows, stock_rows, modules


def _measure_widths(stock_parse: StockParser, earlier: list[Row], inputs: list[int], known: dict) -> list:
    """The widths of a row's inputs. Those of stock rows are read from a `Detect` probe that holds no weights."""
    widths = dict(known)
    unknown = [index for index in inputs if index not in known]
    if unknown:  # a Detect row also settles `Detect.legacy`, which our heads inherit
        with torch.device("meta"):
            layers, _ = stock_parse([*earlier, Row(unknown, 1, "Detect", [1])])
        for index, branch in zip(unknown, layers[-1].cv2):
            widths[index] = branch[0].conv.in_channels
    return [widths[index] for index in inputs]


def _scaled_repeats(stock_parse: StockParser, repeats: int) -> int:
    """How often a row repeats at the YAML's scale."""
    layers, _ = stock_parse([Row(-1, repeats, "nn.Identity", [])])
    probe = layers[0]
    return len(probe) if isinstance(probe, nn.Sequential) else 1


def _label(module: Any, index: int, row: Row) -> None:
    """Note on a module what the stock parser notes on each of its own."""
    layer_class = LAYERS[row.module]
    vars(module).update(
        i=index,
        f=row.source,
        type=f"{layer_class.__module__}.{layer_class.__name__}",
        np=sum(parameter.numel() for parameter in module.parameters()),
    )


def _log_table(rows: list[Row], layers: nn.Sequential) -> None:
    line = "{:>3}{!s:>20}{:>3}{:>10}  {:<45}{}"
    LOGGER.info("\n" + line.format("", "from", "n", "params", "module", "arguments"))
    for row, module in zip(rows, layers):
        LOGGER.info(line.format(module.i, row.source, row.repeats, module.np, module.type, row.arguments))
