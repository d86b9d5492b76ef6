"""Patch Ultralytics' modules as they are imported. This runs at interpreter start-up, so it imports only `sys`."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

WATCHED = (
    "ultralytics.utils.checks",
    "ultralytics.data.utils",
    "ultralytics.nn.tasks",
    "ultralytics.engine.model",
    "ultralytics.engine.trainer",
    "ultralytics.nn.backends.pytorch",
    "ultralytics.engine.exporter",
)


def _patch(module: ModuleType) -> None:
    from insulator_yolo.plugin import patches

    patches.apply(module)


class _Finder:
    """Lets the other finders locate a watched module, and patches it once it has run."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in WATCHED:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (f.find_spec(name, path, target) for f in later if hasattr(f, "find_spec"))), None)
        if spec and spec.loader:
            from copy import copy

            execute = spec.loader.exec_module

            def execute_and_patch(module: ModuleType) -> None:
                execute(module)
                _patch(module)

            spec.loader = copy(spec.loader)  # a zip importer, for one, serves many modules
            spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign]
        return spec


def install() -> None:
    """Register the plugin, whether or not Ultralytics is imported yet. Further calls do nothing."""
    if any(isinstance(finder, _Finder) for finder in sys.meta_path):
        return
    sys.meta_path.insert(0, _Finder())
    for name in WATCHED:
        if name in sys.modules:
            _patch(sys.modules[name])
