"""An anomaly score for each box, from an autoencoder that has seen only healthy regions of strings.

AE-YOLO's own score is one number for a whole photo, so it cannot tell a photo's true boxes from its false ones.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torchvision.ops import box_iou, roi_align

from insulator_yolo.errors import InputError
from insulator_yolo.explain.anomaly import network_input
from insulator_yolo.files.pictures import read_picture
from insulator_yolo.runtime.loading import load_detector

CODE_RATIO = 0.25  # as in an FPA
FITTED_SHARE = 0.8  # the other regions show the usual error, which those that were fitted would understate
MIN_REGIONS = 2
PLACES = 9  # that are tried along a string, for each defect
SLENDER = 3  # a string whose box is this many times longer than wide runs along that box


def clear_regions(truth: np.ndarray, defects: Sequence[int]) -> np.ndarray:
    """Slide each defect's box along its string, to the places where it touches no defect.

    Args:
        truth: One picture's rows of x1, y1, x2, y2 and class.
        defects: The classes that are defects. A defect's string is the largest other box that holds its centre.

    Returns:
        (N, 4) corners, each of some defect's size.
    """
    is_defect = np.isin(truth[:, 4], defects)
    damaged, others = truth[is_defect, :4], truth[~is_defect, :4]
    candidates = [np.zeros((0, 4))]
    for defect in damaged:
        centre = (defect[:2] + defect[2:]) / 2
        strings = others[_holds(others, centre)]
        if len(strings):
            string = max(strings, key=lambda box: np.prod(box[2:] - box[:2]))
            steps = np.linspace(-1, 1, 2 * PLACES + 1)[:, None] * _run_of(string, centre)
            on_string = _holds(string, centre + steps)
            candidates.append(defect + np.tile(steps[on_string], 2))
    regions = np.vstack(candidates)
    overlaps = box_iou(torch.from_numpy(regions), torch.from_numpy(damaged.astype(float))).numpy()
    return regions[~overlaps.any(1)]


def _holds(boxes: np.ndarray, points: np.ndarray) -> np.ndarray:
    return ((boxes[..., :2] <= points) & (points <= boxes[..., 2:])).all(-1)


def _run_of(string: np.ndarray, point: np.ndarray) -> np.ndarray:
    """From one end of a string to the other: its box's long side, or the diagonal that is nearer a point on it."""
    size = string[2:] - string[:2]
    if size.max() > SLENDER * size.min():
        return size * (size == size.max())
    across, down = point - (string[:2] + string[2:]) / 2
    return size if across * down >= 0 else size * (1, -1)


class RegionAutoencoder:
    """A linear autoencoder of the features that a detector's head gets at its finest level, averaged over a box.

    A linear autoencoder is solved by principal components, so it needs no training schedule. Under AE-YOLO's head
    those features are the output of the P3 FPA.

    Args:
        checkpoint: The detector.
        healthy: For each photo, the (N, 4) corners of its healthy regions.

    Raises:
        InputError: If there are hardly any healthy regions.
    """

    def __init__(self, checkpoint: str | Path, healthy: Mapping[Path, np.ndarray]) -> None:
        self.yolo = load_detector(checkpoint)
        if sum(map(len, healthy.values())) < MIN_REGIONS:
            raise InputError("A boost by region needs training pictures whose defects lie in labelled strings")
        features = torch.cat([self._features(photo, corners) for photo, corners in healthy.items() if len(corners)])
        fitted, held_out = features.tensor_split([int(FITTED_SHARE * len(features))])
        self.centre = fitted.mean(0)
        _, _, components = torch.linalg.svd(fitted - self.centre, full_matrices=False)
        code_width = int(CODE_RATIO * len(components))
        self.encoder = components[:code_width]  # (code, C)
        self.usual_error = self._errors(held_out).median().clamp(min=1e-12)

    def errors(self, photo: Path, corners: np.ndarray) -> np.ndarray:
        """Measure how badly some regions are reconstructed.

        Args:
            photo: Their photo.
            corners: (N, 4) in its pixels.

        Returns:
            (N,) squared errors, as multiples of a healthy region's median.
        """
        if not len(corners):
            return np.zeros(0)
        return (self._errors(self._features(photo, corners)) / self.usual_error).numpy()

    def scores(self, photo: Path, corners: np.ndarray) -> np.ndarray:
        """Give the anomaly scores of some regions, for equation 10.

        Args:
            photo: Their photo.
            corners: (N, 4) in its pixels.

        Returns:
            (N,) scores. They are 0 for a region that is reconstructed as well as a typical healthy one.
        """
        return np.maximum(self.errors(photo, corners) - 1, 0)

    def _errors(self, features: Tensor) -> Tensor:
        centred = features - self.centre
        decoded = centred @ self.encoder.T @ self.encoder
        return (centred - decoded).square().mean(1)

    @torch.no_grad()
    def _features(self, photo: Path, corners: np.ndarray) -> Tensor:
        """(N, C) for the (N, 4) corners."""
        image = network_input(photo, self.yolo)
        head_inputs: list[Tensor] = []
        head = self.yolo.model.model[-1]
        with head.register_forward_pre_hook(lambda _, inputs: head_inputs.extend(inputs[0])):
            self.yolo.model(image)
        finest = head_inputs[0]  # (1, C, h, w)

        photo_size = np.array(read_picture(photo).size)
        input_size = np.array(image.shape[:1:-1])
        zoom = (input_size / photo_size).min()
        margin = (input_size - zoom * photo_size) / 2
        in_input = torch.tensor(corners * zoom + np.tile(margin, 2), dtype=torch.float)
        to_cells = finest.shape[3] / image.shape[3]
        return roi_align(finest, [in_input], 1, to_cells, aligned=True).flatten(1)
