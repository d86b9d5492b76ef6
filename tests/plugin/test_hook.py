"""The plugin as a new process meets it."""

import shutil
import sys
import sysconfig

import pytest
from helpers import ROOT, YOLO_SCRIPT, install, python, run

SITE = sysconfig.get_path("purelib")
# -S skips start-up files, so the plugin is absent until it is imported.
WITHOUT_HOOK = [sys.executable, "-S", "-c"]
PATHS = f"import sys; sys.path += [{str(ROOT)!r}, {SITE!r}]\n"


def test_start_up_loads_only_three_small_files():
    loaded = python("import sys; print(sorted(m for m in sys.modules if m.startswith(('insul', 'torch', 'ultra'))))")
    assert loaded.strip() == "['insulator_yolo', 'insulator_yolo.plugin', 'insulator_yolo.plugin.hook']"


def test_a_broken_package_does_not_break_start_up(tmp_path):
    (tmp_path / "insulator_yolo.py").write_text("raise RuntimeError")
    shutil.copy(ROOT / "startup/insulator_yolo_hook.pth", tmp_path)
    assert run(*WITHOUT_HOOK, "import site; site.addsitedir('.'); print('fine')") == "fine\n"


def test_stock_models_are_bit_for_bit_the_same_and_a_late_import_registers():
    code = """
import torch
from ultralytics import YOLO
from ultralytics.data.utils import check_file
from ultralytics.models.yolo.detect import DetectionTrainer

def outputs():
    torch.manual_seed(0)
    model = YOLO("yolo11n.yaml")
    assert model._smart_load("trainer") is DetectionTrainer
    return model.model(torch.rand(2, 3, 64, 64))["boxes"], model.model.eval()(torch.rand(1, 3, 64, 64))[0]

before = outputs()
assert "insulator_yolo" not in sys.modules
import insulator_yolo, ultralytics.data.utils
YOLO("mle-yolo11n.yaml")
print(all(map(torch.equal, before, outputs())), ultralytics.data.utils.check_file("cplid.yaml"))
"""
    assert f"True {ROOT}/data_yamls/cplid.yaml" in run(*WITHOUT_HOOK, PATHS + code)


@pytest.mark.parametrize(
    "change",
    [
        "del tasks.torch_safe_load",
        "del tasks.Index; tasks.Index = type('Other', (), {})",
        "del ultralytics.nn.modules.Conv",
    ],
)
def test_changed_internals_stop_only_our_models(change):
    code = f"""
import ultralytics.nn.tasks as tasks, ultralytics
{change}
import insulator_yolo
print(len(tasks.DetectionModel("yolo11n.yaml", verbose=False).model), "layers")
try:
    tasks.DetectionModel("mle-yolo11n.yaml")
except RuntimeError as error:
    print(error)
"""
    output = run(*WITHOUT_HOOK, PATHS + code)
    assert "24 layers" in output
    assert "does not fit Ultralytics" in output
    assert "pip install 'ultralytics" in output


@pytest.mark.parametrize("way", ["git", "editable"])  # the study's tests install a wheel
def test_the_stock_script_trains_a_bare_name_after_each_kind_of_install(way, tmp_path, tiny):
    interpreter = install(way, tmp_path)
    settings = ["epochs=1", "imgsz=64", "plots=False", "device=cpu", f"project={tmp_path}"]
    output = run(interpreter, YOLO_SCRIPT, "train", "model=mle-yolo11n.yaml", f"data={tiny}", *settings)
    assert "CPU threads" in output
    assert (tmp_path / "train/weights/best.pt").exists()
    for name in ("idid.yaml", "insulator-n.pt"):
        assert str(tmp_path) in run(
            interpreter, "-c", f"import insulator_yolo.files.shipped as s; print(s.shipped_file('{name}'))"
        )
