"""How well a photo's anomaly score tells defective from healthy, and how it moves with its batch and its padding.

Usage: python benchmarks/anomaly.py AE.pt DATA.yaml [PHOTOS]

One picture of each photo is used. The AUROC is over all splits, since healthy photos are so few. The rest is on the
first PHOTOS of val.
"""

import sys

import numpy as np
import torch

from insulator_yolo.datasets.classes.strings_and_defects import defect_classes
from insulator_yolo.evaluation.bootstrap import Resamples
from insulator_yolo.evaluation.detections import Split
from insulator_yolo.evaluation.flagging import defective_pictures
from insulator_yolo.explain.anomaly import anomaly_scores, load_autoencoder, network_input
from insulator_yolo.nn.fpa import anomaly_score
from insulator_yolo.nn.padding import LETTERBOX_GREY
from insulator_yolo.studies.effects import auroc


@torch.no_grad()
def scores(images: torch.Tensor) -> np.ndarray:
    return anomaly_score(yolo.model(images)[1]["codes"], images).numpy()


def square(image: torch.Tensor) -> torch.Tensor:
    rows, columns = (max(image.shape[2:]) - side for side in image.shape[2:])
    return torch.nn.functional.pad(image, (columns // 2,) * 2 + (rows // 2,) * 2, value=LETTERBOX_GREY)


def print_auroc(checkpoint: str, data: str) -> None:
    defective, found = [], []
    for name in ("train", "val", "test"):
        split = Split(data, name)
        firsts = np.unique(split.photos(), return_index=True)[1]
        defective += defective_pictures(split.truth, defect_classes(split.names, ()))[firsts].tolist()
        found += anomaly_scores(checkpoint, [split.paths[i] for i in firsts])
    draws = Resamples(np.arange(len(found))).draws
    print(f"{sum(defective)} of {len(found)} are defective. AUROC:", auroc(np.array(found), np.array(defective), draws))


if __name__ == "__main__":
    print_auroc(*sys.argv[1:3])
    yolo, val = load_autoencoder(sys.argv[1]), Split(sys.argv[2], "val")
    firsts = np.unique(val.photos(), return_index=True)[1][: int(sys.argv[3]) if sys.argv[3:] else None]
    images = [network_input(val.paths[i], yolo) for i in firsts]
    alone = np.concatenate([scores(image) for image in images])
    print(f"{len(alone)} photos: scores {alone.min():.2f} to {alone.max():.2f}, median {np.median(alone):.2f}")
    others = {
        "in a batch of 4": scores(torch.cat(images[:4])),
        "padded to a square": np.concatenate([scores(square(image)) for image in images]),
    }
    for name, other in others.items():
        change = np.abs(other / alone[: len(other)] - 1)
        print(f"{name}: median change {np.median(change):.1%}, largest {change.max():.1%}")
