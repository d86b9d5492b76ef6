"""Insulator defect detection for Ultralytics. Importing this package registers the plugin.

Every Python program imports this file at start-up, so it loads nothing heavy until a public name is used.
"""

from insulator_yolo.plugin import hook

__all__ = [
    "InputError",
    "Trainer",
    "anomaly_scores",
    "audit",
    "build_ensemble",
    "draw_heatmaps",
    "evaluate",
    "evaluate_search",
    "inspect",
    "layer",
    "learn",
    "prepare",
    "review",
    "study",
]

_HOMES = {
    "InputError": "errors",
    "Trainer": "training.trainer",
    "anomaly_scores": "explain.anomaly",
    "audit": "datasets.audit",
    "build_ensemble": "evaluation.ensembling",
    "draw_heatmaps": "explain.heatmaps",
    "evaluate": "evaluation.evaluate",
    "evaluate_search": "evaluation.searching",
    "inspect": "inspection.run",
    "layer": "nn.registry",
    "learn": "learning.run",
    "prepare": "datasets.prepare",
    "review": "inspection.report.review",
    "study": "studies.study",
}

TYPE_CHECKING = False  # editors and type checkers take this name as true, and `typing` is slow to import
if TYPE_CHECKING:
    from insulator_yolo.datasets.audit import audit
    from insulator_yolo.datasets.prepare import prepare
    from insulator_yolo.errors import InputError
    from insulator_yolo.evaluation.ensembling import build_ensemble
    from insulator_yolo.evaluation.evaluate import evaluate
    from insulator_yolo.evaluation.searching import evaluate_search
    from insulator_yolo.explain.anomaly import anomaly_scores
    from insulator_yolo.explain.heatmaps import draw_heatmaps
    from insulator_yolo.inspection.report.review import review
    from insulator_yolo.inspection.run import inspect
    from insulator_yolo.learning.run import learn
    from insulator_yolo.nn.registry import layer
    from insulator_yolo.studies.study import study
    from insulator_yolo.training.trainer import Trainer
else:

    def __getattr__(name: str) -> object:
        """Import a public name when it is first used."""
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        home = import_module(f"{__name__}.{_HOMES[name]}")
        return getattr(home, name)


hook.install()
