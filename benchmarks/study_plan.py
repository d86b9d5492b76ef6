"""What the study trains, and which claims its rows test."""

from typing import NamedTuple

SHORT = dict(epochs=5, imgsz=640, batch=2, nbs=2, optimizer="AdamW", lr0=0.002, momentum=0.9, weight_decay=0.01)
SHORT |= dict(warmup_epochs=0.2, warmup_bias_lr=0, cls=1.0, scale=0.3, hsv_s=0.4, cache="ram")
PAPER = dict(epochs=300, imgsz=640, batch=32, optimizer="SGD", lr0=0.01, momentum=0.937, warmup_epochs=3)
SCHEDULES = {
    "short": SHORT | dict(cos_lr=True, close_mosaic=0, crops=128),
    "paper": PAPER | dict(cos_lr=True, flipud=0.5, scale=0.2, patience=0),
}
SOURCES = {"unseen": "insulator-defect", "published": "insulator-defect", "cplid": "cplid", "idid": "idid"}


class Row(NamedTuple):
    """One model to train and score. A row with `members` trains nothing of its own."""

    name: str
    model: str = ""
    paper: float | None = None  # the paper's mAP50, on its own split
    data: str = "unseen"
    seed: int = 0
    change: tuple[str, str] | None = None  # an edit to the model's YAML
    whole: bool = False  # whole photos of the crops' shape, where the schedule has crops
    members: tuple[str, ...] = ()
    fuse: bool = True  # if not, the member that is best on val, with its duplicates dropped as fusion drops them
    tta: bool = True
    booster: str = ""


class Claim(NamedTuple):
    """That the mean test mAP50 of the rows `better` is above that of the rows `worse`."""

    text: str
    better: tuple[str, ...]
    worse: tuple[str, ...]


AE, MLE, YOLOS = "ae-yolo-efficientnetv2.yaml", "mle-yolo11n.yaml", ("yolov8n", "yolov10n", "yolo11n")
SUBSETS = ("sppelan", "mfca", "mlla", "sppelan-mfca", "sppelan-mlla", "mfca-mlla")
ROWS = [
    Row("yolo11n", "yolo11n.yaml", 0.894),
    *(Row(f"yolo11n-seed{i}", "yolo11n.yaml", seed=i) for i in (1, 2)),
    Row("mle", MLE),
    *(Row(f"mle-seed{i}", MLE, seed=i) for i in (1, 2)),
    Row("yolov8n", "yolov8n.yaml", 0.893),
    Row("yolov10n", "yolov10n.yaml", 0.861),
    Row("best-member", members=YOLOS, fuse=False),
    Row("fused", members=YOLOS, tta=False),
    Row("fused-mirrored", members=YOLOS),
    Row("fused-mirrored-boosted", members=YOLOS, booster="ae"),
    Row("ae", AE, 0.951),
    Row("ae-no-fpa", AE, change=("FPA, [0.25, 0.1]", "nn.Identity, []")),
    Row("ae-no-cbam", AE, change=("b0, True]", "b0, False]")),
    Row("ae-no-term", AE, change=("{ae: 1.0}", "{ae: 0.0}")),
    Row("ae-mobilenetv3", "ae-yolo-mobilenetv3.yaml", 0.896),
    Row("yolo11n-published-split", "yolo11n.yaml", 0.894, "published"),
    Row("yolo11n-whole-photos", "yolo11n.yaml", whole=True),
    Row("yolo26n", "yolo26n.yaml", 0.872),
    Row("yolo11n-cplid", "yolo11n.yaml", 0.877, "cplid"),
    Row("mle-cplid", MLE, 0.921, "cplid"),
    *(Row(f"mle-{subset}", f"mle-yolo11n-{subset}.yaml") for subset in SUBSETS),
    # The two scales are our choice: our copy of the paper lacks its values.
    *(Row(f"mle-scale-{x}", MLE, change=("[0.1, 5]", f"[{x}, 5]")) for x in (0.05, 0.2)),
    *(Row(f"mle-dilation-{x}", MLE, change=("[0.1, 5]", f"[0.1, {x}]")) for x in (3, 7)),
    *(Row(f"mle-window-{x}", MLE, change=("[nc, 8]", f"[nc, {x}]")) for x in (4, 16)),
    Row("ae-resnet50", "ae-yolo-resnet50.yaml", 0.908),
    Row("ae-densenet201", "ae-yolo-densenet201.yaml", 0.927),
    Row("ae-convnext-tiny", "ae-yolo-convnext-tiny.yaml", 0.940),
    Row("yolo11n-idid", "yolo11n.yaml", 0.901, "idid"),
    Row("mle-idid", MLE, 0.953, "idid"),
]
BY_NAME = {row.name: row for row in ROWS}

SEEDS = {name: (name, f"{name}-seed1", f"{name}-seed2") for name in ("yolo11n", "mle")}
CLAIMS = [
    Claim("MLE-YOLOv11n beats YOLO11n", SEEDS["mle"], SEEDS["yolo11n"]),
    Claim("Fusion beats its best member", ("fused",), ("best-member",)),
    Claim("Mirroring helps the fusion", ("fused-mirrored",), ("fused",)),
    Claim("The anomaly boost helps the fusion", ("fused-mirrored-boosted",), ("fused-mirrored",)),
    Claim("AE-YOLO beats YOLO11n", ("ae",), SEEDS["yolo11n"]),
    Claim("FPA helps AE-YOLO", ("ae",), ("ae-no-fpa",)),
    Claim("CBAM helps AE-YOLO", ("ae",), ("ae-no-cbam",)),
    Claim("The autoencoder term helps AE-YOLO", ("ae",), ("ae-no-term",)),
    Claim("The published split flatters YOLO11n", ("yolo11n-published-split",), SEEDS["yolo11n"]),
    Claim("Crops beat whole photos", SEEDS["yolo11n"], ("yolo11n-whole-photos",)),
    Claim("MLE-YOLOv11n beats YOLO11n on CPLID", ("mle-cplid",), ("yolo11n-cplid",)),
    Claim("MLE-YOLOv11n beats YOLO11n on IDID", ("mle-idid",), ("yolo11n-idid",)),
]
