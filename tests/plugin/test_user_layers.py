"""A researcher's own layers, named by INSULATOR_YOLO_LAYERS."""

import os
import sys
from pathlib import Path

import pytest
import torch
from helpers import build, untrained, write_yaml
from ultralytics import YOLO
from ultralytics.nn import tasks

from insulator_yolo import InputError
from insulator_yolo.nn import user_layers
from insulator_yolo.nn.registry import LAYERS, STORED

VARIABLE = "INSULATOR_YOLO_LAYERS"
FUTURE = "from __future__ import annotations"
SOURCE = """
from typing import TYPE_CHECKING

from torch import cat, nn

import insulator_yolo

if TYPE_CHECKING:
    from collections.abc import Callable


class Part(nn.Conv2d):
    pass


@insulator_yolo.layer
class Join(nn.Module):
    def __init__(self, c1: list[int], factor: int = 1, act: Callable | None = None, **options):
        super().__init__()
        self.c2 = sum(c1) * factor
        self.part = Part(sum(c1), self.c2, 1)

    def forward(self, maps):
        return self.part(cat(maps, 1))
"""


def model_yaml(row=([0, 1], 1, "Join", [2])):
    backbone = [[-1, 1, "Conv", [8, 3, 8]], [-1, 1, "Conv", [16, 1]], list(row), [-1, 1, "Conv", [16, 1]]]
    return write_yaml({"nc": 3, "backbone": backbone, "head": [[[-1], 1, "Detect", ["nc"]]]})


def forget():
    """As in a new process."""
    LAYERS.pop("Join", None)
    for path in ("joins.Join", "__main__.Join"):
        STORED.pop(path, None)
    sys.modules.pop("joins", None)
    user_layers._imported.clear()
    allowed = torch.serialization.get_safe_globals()
    torch.serialization.clear_safe_globals()
    torch.serialization.add_safe_globals([entry for entry in allowed if getattr(entry, "__module__", "") != "joins"])


@pytest.fixture(autouse=True)
def file(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv(VARIABLE, "joins.py")
    Path("joins.py").write_text(SOURCE)
    yield Path("joins.py").absolute()
    forget()


@pytest.mark.parametrize("first_line", ["", FUTURE])
def test_annotations_count_whether_or_not_they_are_text(file, first_line):
    file.write_text(first_line + SOURCE)
    assert build(model_yaml()).model[3].conv.in_channels == 48
    with pytest.raises(InputError, match="takes several inputs"):
        build(model_yaml([-1, 1, "Join", []]))
    with pytest.raises(InputError, match="factor must be of type int"):
        build(model_yaml([[0, 1], 1, "Join", [0.5]]))


def test_workers_get_a_path_that_holds_in_any_folder(file):
    build(model_yaml())
    assert os.environ[VARIABLE] == str(file)


def test_a_yaml_causes_no_import(monkeypatch):
    monkeypatch.delenv(VARIABLE)
    sys.path.append(str(Path.cwd()))
    for name in ("Join", "joins.Join"):
        with pytest.raises(InputError, match=rf"model\.yaml.*no layer called '{name}'.*{VARIABLE}"):
            YOLO(model_yaml([[0, 1], 1, name, []]))
    assert "joins" not in sys.modules


@pytest.mark.parametrize("safe", [False, True])
def test_a_checkpoint_opens_with_the_variable_and_names_it_without(file, monkeypatch, safe):
    checkpoint = untrained(model_yaml(), "mine.pt")
    image = torch.rand(1, 3, 32, 32)
    expected = YOLO(checkpoint).model(image)[0]
    forget()
    opened = tasks.torch_safe_load(checkpoint, safe_only=safe)[0]["model"]
    torch.testing.assert_close(opened(image)[0], expected)

    forget()
    file.unlink()
    with pytest.raises(InputError, match=f"{VARIABLE} names .*joins.py, which is not a file"):
        tasks.torch_safe_load(checkpoint, safe_only=safe)
    monkeypatch.delenv(VARIABLE)
    with pytest.raises(InputError, match=rf"layer Join.*{VARIABLE} to the path of joins\.py"):
        tasks.torch_safe_load(checkpoint, safe_only=safe)


def test_a_layer_that_was_trained_in_a_notebook_may_move_to_a_file(file):
    file.write_text(SOURCE.replace("Part(sum", "nn.Conv2d(sum"))
    exec(file.read_text(), {"__name__": "__main__"})
    os.environ[VARIABLE] = ""
    checkpoint = untrained(model_yaml(), "mine.pt")
    forget()
    with pytest.raises(InputError, match=f"from a script. Set {VARIABLE}"):
        YOLO(checkpoint)
    os.environ[VARIABLE] = str(file)
    assert type(YOLO(checkpoint).model.model[2]).__module__ == "joins"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("joins.py", "import no_such_package", "fails to import: ModuleNotFoundError"),
        ("random.py", SOURCE, "another module called 'random'"),
        ("joins.txt", SOURCE, "needs a Python file"),
    ],
)
def test_a_file_that_cannot_be_used_is_named(name, text, cause):
    Path(name).write_text(text)
    os.environ[VARIABLE] = name
    with pytest.raises(InputError, match=f"{VARIABLE} names .*{name}, .*{cause}"):
        YOLO(model_yaml())
