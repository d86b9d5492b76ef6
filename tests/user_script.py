# mypy: warn-unused-ignores
"""A user's script, which mypy checks and nothing runs. mypy fails if a marked line is not rejected."""

import insulator_yolo
from insulator_yolo import inspect


def right_calls() -> list[float]:
    insulator_yolo.inspect("flight", "report")
    return insulator_yolo.anomaly_scores("best.pt", "photo.jpg")


def wrong_calls() -> None:
    insulator_yolo.inspect(42, "report")  # type: ignore[arg-type]
    inspect("flight", "report", conf="high")  # type: ignore[arg-type]
    inspect("flight", "report", confidence=0.5)  # type: ignore[call-arg]
    insulator_yolo.inspekt("flight", "report")  # type: ignore[attr-defined]
