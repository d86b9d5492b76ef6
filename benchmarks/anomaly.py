"""How much an anomaly score moves with its batch and with letterbox padding, on the first val picture of each photo.

Usage: python benchmarks/anomaly.py AE.pt DATA.yaml [PHOTOS]
"""

import sys

import numpy as np
import torch

from insulator_yolo.evaluation.detections import Split
from insulator_yolo.explain.anomaly import load_autoencoder, network_input
from insulator_yolo.nn.fpa import anomaly_score
from insulator_yolo.nn.padding import LETTERBOX_GREY


@torch.no_grad()
def scores(images: torch.Tensor) -> np.ndarray:
    return anomaly_score(yolo.model(images)[1]["codes"], images).numpy()


def square(image: torch.Tensor) -> torch.Tensor:
    rows, columns = (max(image.shape[2:]) - side for side in image.shape[2:])
    return torch.nn.functional.pad(image, (columns // 2,) * 2 + (rows // 2,) * 2, value=LETTERBOX_GREY)


if __name__ == "__main__":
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
