"""A study's results as CSV, and its tables in Markdown and LaTeX. Users' text stays text in each."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

import polars as pl

from insulator_yolo.evaluation.bootstrap import Estimate
from insulator_yolo.files.atomic import replacing
from insulator_yolo.studies.effects import Gain, Results, mean_rounds
from insulator_yolo.studies.plan import Plan
from insulator_yolo.studies.records import Cost, Result

SIGNED = "+.3f"
NOTHING = "-"
LATEX_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
)


class Table(NamedTuple):
    """A table of text, with what a reader must know of its figures."""

    header: list[str]
    rows: list[list[str]]
    caption: str


def flat_results(results: Results) -> list[dict]:
    """Give what `results.csv` holds.

    Args:
        results: The finished runs.

    Returns:
        A dict for each row and seed.
    """
    flat = []
    for seeds in results.values():
        for result in seeds:
            cost = result.cost.model_dump() if result.cost else dict.fromkeys(Cost.model_fields)
            flat.append(
                {
                    **result.model_dump(include={"model", "seed", "precision", "recall", "map50", "map50_95"}),
                    **{f"ap50_{name}": value for name, value in result.ap50.items()},
                    **cost,
                    **result.model_dump(include={"val_map50", "minutes", "data", "leaked", "hardware"}),
                    "split": result.recipe.split,
                }
            )
    return flat


def write_csv(results: Results, file: Path) -> None:
    """Write a line for each row and seed.

    Args:
        results: The finished runs.
        file: The CSV.
    """
    frame = pl.DataFrame(flat_results(results), infer_schema_length=None)
    with replacing(file) as draft:
        frame.write_csv(draft, float_precision=5)


def make_tables(plan: Plan, results: Results, gains: Sequence[Gain]) -> list[Table]:
    """Lay out what a paper needs.

    Args:
        plan: The study.
        results: Its finished runs.
        gains: The claims that they test.

    Returns:
        A table of the rows for each dataset, and one of the claims if there are any.
    """
    by_dataset: dict[str, Results] = {}
    for name, seeds in results.items():
        by_dataset.setdefault(seeds[0].recipe.data, {})[name] = seeds
    tables = [_rows_table(plan, rows) for rows in by_dataset.values()]
    if gains:
        tables.append(_claims_table(gains))
    return [_without_empty_columns(table) for table in tables]


def _rows_table(plan: Plan, results: Results) -> Table:
    runs = [result for seeds in results.values() for result in seeds]
    first = runs[0]
    header = ["Model", "Seeds", "Precision", "Recall", "mAP50", "Seed SD", "mAP50-95"]
    header += [f"AP50 {name}" for name in first.ap50]
    header += ["Parameters (M)", "GFLOPs", "Latency (ms)", "Region AUROC", "Paper's mAP50"]
    rows = [[name, *_row_cells(seeds), _number(plan.rows[name].paper)] for name, seeds in results.items()]

    caption = (
        f"Means over seeds on the {first.recipe.split} split of {first.data}. Brackets are 95% intervals over photos. "
        "Precision and recall are at a score of 0.25."
    )
    timed_on = sorted({run.cost.timed_on for run in runs if run.cost})
    if timed_on:
        caption += f" Latency is of the network alone, at batch 1 in fp32, on {' or '.join(timed_on)}."
    if first.leaked:
        caption += f" The splits leak: {first.leaked} val or test pictures show a photo of an earlier split."
    return Table(header, rows, caption)


def _row_cells(seeds: list[Result]) -> list[str]:
    spread = stdev(result.map50 for result in seeds) if len(seeds) > 1 else None
    costs = [result.cost for result in seeds if result.cost]
    region_auroc = seeds[0].auroc
    return [
        str(len(seeds)),
        _mean(result.precision for result in seeds),
        _mean(result.recall for result in seeds),
        _estimate(Estimate.of(mean_rounds(seeds, "map50"))),
        _number(spread),
        _estimate(Estimate.of(mean_rounds(seeds, "map50_95"))),
        *(_mean(result.ap50[name] for result in seeds) for name in seeds[0].ap50),
        _mean((cost.parameters / 1e6 for cost in costs), ".2f"),
        _mean((cost.gflops for cost in costs), ".1f"),
        _mean((cost.latency_ms for cost in costs), ".1f"),
        _estimate(Estimate(*region_auroc)) if region_auroc else NOTHING,
    ]


def _claims_table(gains: Sequence[Gain]) -> Table:
    header = ["Claim", "Runs", "Gain in mAP50", "Gain in mAP50-95", "Paper's gain", "Interval covers", "Verdict"]
    rows = []
    for gain in gains:
        runs = "{} against {}".format(*gain.runs)
        figures = _estimate(gain.map50, SIGNED), _estimate(gain.map50_95, SIGNED), _number(gain.paper, SIGNED)
        rows.append([gain.claim, runs, *figures, str(gain.covers), gain.verdict])
    caption = "A claim is supported or contradicted if the 95% interval of its gain in mAP50 excludes 0."
    return Table(header, rows, caption)


def _without_empty_columns(table: Table) -> Table:
    columns = [column for column in zip(table.header, *table.rows) if set(column[1:]) != {NOTHING}]
    header, *rows = map(list, zip(*columns))
    return Table(header, rows, table.caption)


def _number(value: float | None, style: str = ".3f") -> str:
    return NOTHING if value is None else format(value, style)


def _mean(values: Iterable[float | None], style: str = ".3f") -> str:
    known = [value for value in values if value is not None]
    return _number(fmean(known) if known else None, style)


def _estimate(estimate: Estimate, style: str = ".3f") -> str:
    text = _number(estimate.value, style)
    if not estimate.interval:
        return text
    low, high = estimate.interval
    return f"{text} ({low:{style}} to {high:{style}})"


def as_markdown(table: Table) -> str:
    """Write a table in Markdown.

    Args:
        table: The table.

    Returns:
        It and its caption.
    """

    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", _one_line(text))

    lines = []
    for cells in (table.header, ["---"] * len(table.header), *table.rows):
        lines.append(f"| {' | '.join(map(escaped, cells))} |")
    return "\n".join([*lines, "", escaped(table.caption), ""])


def as_latex(table: Table) -> str:
    """Write a table in LaTeX, for a document that uses booktabs and adjustbox.

    Args:
        table: The table.

    Returns:
        A `table*` environment.
    """

    def escaped(text: str) -> str:
        return _one_line(text).translate(LATEX_ESCAPES)

    def line(cells: list[str]) -> str:
        return " & ".join(map(escaped, cells)) + r" \\"

    alignment = "l" + "r" * (len(table.header) - 1)
    lines = [
        r"% \usepackage{booktabs, adjustbox}",
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{escaped(table.caption)}}}",
        r"\begin{adjustbox}{max width=\textwidth}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        line(table.header),
        r"\midrule",
        *map(line, table.rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{adjustbox}",
        r"\end{table*}",
    ]
    return "\n".join([*lines, ""])


def _one_line(text: str) -> str:
    return " ".join(text.split())
