import pickletools
from pathlib import Path
from zipfile import ZipFile

import torch
from helpers import QUICK, cli
from ultralytics import YOLO

from insulator_yolo.datasets.records import BENCHMARK_CLASSES
from insulator_yolo.files.shipped import shipped_file


def test_it_opens_by_name_and_exports_into_the_working_folder():
    model = YOLO("insulator-n.pt")
    assert (tuple(model.names.values()), model.overrides["imgsz"]) == ((*BENCHMARK_CLASSES, "missing-disc"), 832)
    assert shipped_file("insulator-n.pt").stat().st_size < 15_000_000
    assert Path(model.export(format="onnx", imgsz=64, simplify=False)).resolve() == Path("insulator-n.onnx").resolve()


def test_it_holds_no_path_of_the_machine_that_trained_it():
    with ZipFile(shipped_file("insulator-n.pt")) as archive:
        (pickled,) = (archive.read(name) for name in archive.namelist() if name.endswith("data.pkl"))
    texts = [value for _, value, _ in pickletools.genops(pickled) if isinstance(value, str)]
    assert "insulator-defect.yaml" in texts
    assert [text for text in texts if text.startswith("/")] == []


def test_it_finds_a_drawn_string_though_it_has_seen_only_photos(photos):
    found = YOLO("insulator-n.pt")(photos[:4], imgsz=256, verbose=False)
    assert sum(2 in result.boxes.cls for result in found) >= 3


def test_a_users_file_of_that_name_wins(mle):
    Path("insulator-n.pt").write_bytes(mle.read_bytes())
    assert YOLO("insulator-n.pt").overrides["imgsz"] == 128


def test_fine_tuning_starts_from_its_weights_with_no_download(tiny):
    model = YOLO("insulator-n.pt")
    before = model.model.model[0].network.conv_stem.weight.clone()
    model.train(data=tiny, **QUICK | dict(pretrained=True, val=False))
    torch.testing.assert_close(model.model.model[0].network.conv_stem.weight, before, atol=0.02, rtol=0)


def test_our_commands_take_its_name(photos):
    assert cli("heatmap", "insulator-n.pt", photos[0], "--out", "maps").exit_code == 0
