"""Insulator defect detection for Ultralytics. Importing this package registers the plugin.

Every Python program imports this file at start-up, so it loads nothing heavy until a public name is used.
"""

from insulator_yolo.plugin import hook

_HOMES = {
    "InputError": "errors",
    "Trainer": "training.trainer",
    "anomaly_scores": "explain.anomaly",
    "audit": "datasets.audit",
    "build_ensemble": "evaluation.ensembling",
    "draw_heatmaps": "explain.heatmaps",
    "evaluate": "evaluation.evaluate",
    "inspect": "inspection.run",
    "layer": "nn.registry",
    "prepare": "datasets.prepare",
    "review": "inspection.report.review",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


hook.install()
