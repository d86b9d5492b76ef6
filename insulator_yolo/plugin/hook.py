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


def _note_thread_count() -> None:
    """Keep what the user has chosen so far, before Ultralytics sets its own default."""
    import os

    from insulator_yolo.runtime import cores

    if torch := sys.modules.get("torch"):
        default = 1 if os.environ.get("OMP_NUM_THREADS") == cores.UNCHOSEN else cores.cores()
        if torch.get_num_threads() != default:
            cores.choose(torch.get_num_threads())
    if not os.environ.get("OMP_NUM_THREADS"):
        os.environ["OMP_NUM_THREADS"] = cores.UNCHOSEN


def _forget_default_thread_count() -> None:
    """Once Ultralytics is imported, a count of 1 is most likely its own."""
    import os

    from insulator_yolo.runtime import cores

    if os.environ.get("OMP_NUM_THREADS") == "1":
        os.environ["OMP_NUM_THREADS"] = cores.UNCHOSEN


def _checkpoint_entry_spec() -> ModuleSpec | None:
    from importlib.util import spec_from_file_location
    from pathlib import Path

    return spec_from_file_location(CHECKPOINT_ENTRY, Path(__file__).with_name("checkpoint_entry.py"))


def _patch(module: ModuleType) -> None:
    from insulator_yolo.plugin import patches

    patches.apply(module)


class _Finder:
    """Lets the other finders locate a watched module, and patches it once it has run."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name == CHECKPOINT_ENTRY:
            return _checkpoint_entry_spec()
        if name not in WATCHED:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (f.find_spec(name, path, target) for f in later if hasattr(f, "find_spec"))), None)
        if spec and spec.loader:
            from copy import copy

            execute = spec.loader.exec_module

            def execute_and_patch(module: ModuleType) -> None:
                if name == "ultralytics":
                    _note_thread_count()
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
    if "ultralytics" in sys.modules:
        _forget_default_thread_count()
    for name in WATCHED:
        if name in sys.modules:
            _patch(sys.modules[name])
