"""Patch Ultralytics' modules as they are imported. This runs at interpreter start-up, so it imports only `sys`."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

WATCHED = (
    "ultralytics",
    "ultralytics.utils.checks",
    "ultralytics.data.utils",
    "ultralytics.nn.tasks",
    "ultralytics.engine.model",
    "ultralytics.engine.trainer",
    "ultralytics.nn.backends.pytorch",
    "ultralytics.engine.exporter",
)

CHECKPOINT_ENTRY = "ultralytics.insulator_yolo"


def install() -> None:
    """Register the plugin, whether or not Ultralytics is imported yet. Further calls do nothing."""
    if any(isinstance(finder, _Finder) for finder in sys.meta_path):
        return
    sys.meta_path.insert(0, _Finder())
    if "ultralytics" in sys.modules:
        from insulator_yolo.plugin import thread_choice

        thread_choice.forget_ultralytics_default()
    for name in WATCHED:
        if name in sys.modules:
            _patch(sys.modules[name])


class _Finder:
    """Lets the other finders locate a watched module, and patches it once it has run."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Answer Python's import system, for the watched modules and the checkpoint entry alone."""
        if name == CHECKPOINT_ENTRY:
            return _checkpoint_entry_spec()
        if name not in WATCHED:
            return None
        own_place = sys.meta_path.index(self)
        for finder in sys.meta_path[own_place + 1 :]:
            if not hasattr(finder, "find_spec"):
                continue
            spec = finder.find_spec(name, path, target)
            if spec:
                _patch_after_running(spec)
                return spec
        return None


def _checkpoint_entry_spec() -> ModuleSpec | None:
    from importlib.util import spec_from_file_location
    from pathlib import Path

    file = Path(__file__).with_name("checkpoint_entry.py")
    return spec_from_file_location(CHECKPOINT_ENTRY, file)


def _patch_after_running(spec: ModuleSpec) -> None:
    from copy import copy

    from insulator_yolo.plugin import thread_choice

    if not spec.loader:
        return
    execute = spec.loader.exec_module

    def execute_and_patch(module: ModuleType) -> None:
        if spec.name == "ultralytics":
            thread_choice.note_before_import()
        execute(module)
        _patch(module)

    spec.loader = copy(spec.loader)  # a zip importer, for one, serves many modules
    spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign]


def _patch(module: ModuleType) -> None:
    from insulator_yolo.plugin import patches, thread_choice

    if module.__name__ == "ultralytics":
        thread_choice.watch()
    else:
        patches.apply(module)
