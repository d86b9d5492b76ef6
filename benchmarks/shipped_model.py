"""The recipe of insulator-n.pt, which it writes to --out. Run it again with the same --out to resume.

DATA holds `insulator-defect/` (Supervisely format), `large/` (sharper copies of some of its photos, in YOLO format)
and `cplid/`. docs/model-card.md describes them.
"""

import argparse
from pathlib import Path

import torch
from ultralytics import YOLO
from ultralytics.utils import YAML

from insulator_yolo import prepare
from insulator_yolo.shipped import shipped_file

CLASSES = ["pollution-flashover", "broken", "insulator"]
FROZEN = [f"0.network.{name}" for name in ("conv_stem", "bn1", "blocks.0", "blocks.1")]
RECIPE = dict(imgsz=832, batch=2, nbs=2, optimizer="AdamW", lr0=0.0016, momentum=0.9, weight_decay=0.01, cos_lr=True)
RECIPE |= dict(warmup_epochs=0.2, warmup_bias_lr=0, cls=1.0, scale=0.45, hsv_h=0.03, hsv_s=0.5, close_mosaic=0)
RECIPE |= dict(freeze=FROZEN, cache="ram", val=False, plots=False)


def prepare_all(data: Path, out: Path, cplid: bool) -> Path:
    out.mkdir(parents=True, exist_ok=True)
    prepare(data / "insulator-defect", out / "defects", shipped_file("insulator-defect-split.csv"), names=CLASSES)
    prepare(data / "large", out / "large", names=CLASSES)
    train = ["defects/images/train", "large/images/train", "large/images/train"]  # the sharp copies count twice
    if cplid:
        scenes = Path(__file__).with_name("cplid-scenes.csv")
        prepare(data / "cplid/Normal_Insulators", out / "cplid", scenes, names=CLASSES)
        train.append("cplid/images/train")
    YAML.save(out / "data.yaml", dict(train=train, val="defects/images/val", names=CLASSES, crops=160))
    return out / "data.yaml"


def release(last: Path, file: Path) -> None:
    """The last weights, without the paths of the machine that trained them."""
    checkpoint = torch.load(last, weights_only=False)
    model = checkpoint["model"]
    model.args = dict(task="detect", data="insulator-defect.yaml", imgsz=RECIPE["imgsz"])
    kept = {key: checkpoint[key] for key in ("date", "version", "license", "docs")}
    torch.save(kept | dict(model=model, epoch=-1, train_args=model.args), file)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/insulator-n"))
    parser.add_argument("--epochs", type=int, default=7)
    parser.add_argument("--without-cplid", action="store_true", help="CPLID states no licence")
    args = parser.parse_args()
    out = args.out.resolve()
    if not (last := out / "train/weights/last.pt").exists():
        data = prepare_all(args.data, out, not args.without_cplid)
        YOLO("insulator-n.yaml").train(data=data, epochs=args.epochs, project=out, exist_ok=True, **RECIPE)
    elif (model := YOLO(last)).ckpt["epoch"] >= 0:  # a finished run has -1
        model.train(resume=True)
    release(last, out / "insulator-n.pt")
