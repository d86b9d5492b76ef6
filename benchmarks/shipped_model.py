"""The porcelain model from which recipe/ trains insulator-n.pt. It is written to --out.

Run it again with the same --out to resume.

DATA holds `insulator-defect/` (Supervisely format), `large/` (sharper copies of some of its photos, in YOLO format)
and `cplid/`. docs/model-card.md describes them.
"""

import argparse
from pathlib import Path

import torch
from ultralytics import YOLO
from ultralytics.utils import YAML

from insulator_yolo import prepare
from insulator_yolo.files.shipped import shipped_file

CLASSES = ["pollution-flashover", "broken", "insulator"]
FROZEN = [f"0.network.{name}" for name in ("conv_stem", "bn1", "blocks.0", "blocks.1")]
RECIPE = dict(imgsz=832, epochs=7, optimizer="AdamW", momentum=0.9, weight_decay=0.01, cos_lr=True, cls=1.0)
RECIPE |= dict(warmup_epochs=0.2, warmup_bias_lr=0, close_mosaic=0, freeze=FROZEN, cache="ram", val=False, plots=False)
DEFECTS = ["defects/images/train", "large/images/train", "large/images/train"]  # the sharp copies count twice

# Small crops show the most defects for the time. Wider ones then show a large break whole, with the discs beside it.
STAGES = {
    "first": (
        dict(train=DEFECTS, crops=160),
        dict(batch=2, nbs=2, lr0=0.0016, scale=0.45, hsv_h=0.03, hsv_s=0.5),
    ),
    "second": (
        dict(train=DEFECTS * 2, crops=224),
        dict(batch=4, nbs=4, lr0=0.0014, scale=0.55, hsv_h=0.06, hsv_s=0.85, hsv_v=0.5, degrees=25),
    ),
}


def prepare_all(data: Path, out: Path, cplid: bool) -> None:
    out.mkdir(parents=True, exist_ok=True)
    prepare(data / "insulator-defect", out / "defects", shipped_file("insulator-defect-split.csv"), names=CLASSES)
    prepare(data / "large", out / "large", names=CLASSES)
    if cplid:
        scenes = Path(__file__).with_name("cplid-scenes.csv")
        prepare(data / "cplid/Normal_Insulators", out / "cplid", scenes, names=CLASSES)


def train(start: str | Path, stage: str, out: Path, cplid: bool) -> Path:
    """Start, resume or skip a stage, and return its weights."""
    data, settings = STAGES[stage]
    if not (last := out / stage / "weights/last.pt").exists():
        folders = data["train"] + ["cplid/images/train"] * cplid
        YAML.save(file := out / f"{stage}.yaml", data | dict(train=folders, val="defects/images/val", names=CLASSES))
        YOLO(start).train(data=file, project=out, name=stage, exist_ok=True, **RECIPE, **settings)
    elif (model := YOLO(last)).ckpt["epoch"] >= 0:  # a finished run has -1
        model.train(resume=True)
    return last


def release(last: Path, file: Path) -> None:
    """The last weights, without the paths of the machine that trained them."""
    checkpoint = torch.load(last, weights_only=False)
    model = checkpoint["model"]
    model.args = dict(task="detect", data="insulator-defect.yaml", imgsz=RECIPE["imgsz"])
    del model.pt_path
    kept = {key: checkpoint[key] for key in ("date", "version", "license", "docs")}
    torch.save(kept | dict(model=model, epoch=-1, train_args=model.args), file)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/insulator-n"))
    parser.add_argument("--without-cplid", action="store_true", help="CPLID states no licence")
    args = parser.parse_args()
    out, cplid = args.out.resolve(), not args.without_cplid
    if not (out / "first.yaml").exists():
        prepare_all(args.data, out, cplid)
    weights = "insulator-n.yaml"
    for stage in STAGES:
        weights = train(weights, stage, out, cplid)
    release(weights, out / "porcelain.pt")
