"""The real photos: which of them train, and which only measure."""

from dataclasses import dataclass
from pathlib import Path

import insulator_yolo
from insulator_yolo.files.shipped import shipped_file
from recipe.classes import PHOTO_NAMES

CPLID_SCENES = Path(__file__).parents[2] / "benchmarks/cplid-scenes.csv"
HELD_OUT_EVERY = 4  # of the ground photos, in name order


@dataclass(frozen=True)
class DataSets:
    """The folder of data as it was given, and the folder for its copies in YOLO's format."""

    data: Path
    prepared: Path

    def prepare(self) -> None:
        """Write the sets that are not written yet."""
        self.prepared.mkdir(parents=True, exist_ok=True)
        sources = {
            "defects": ("insulator-defect", shipped_file("insulator-defect-split.csv")),
            "large": ("large", None),
            "cplid": ("cplid/Normal_Insulators", CPLID_SCENES),
        }
        for name, (folder, split) in sources.items():
            if not self.data_yaml(name).exists():
                insulator_yolo.prepare(self.data / folder, self.prepared / name, split, names=PHOTO_NAMES)

    def data_yaml(self, name: str) -> Path:
        """The data YAML of `defects`, `large` or `cplid`."""
        return self.prepared / name / "data.yaml"

    def training_photos(self, name: str) -> list[Path]:
        """The training photos of `defects`, `large` or `cplid`."""
        return sorted((self.prepared / name / "images/train").iterdir())

    def training_ground(self) -> list[Path]:
        """Photos with no insulator, to train on."""
        return sorted(set(self._ground()) - set(self.held_out_ground()))

    def held_out_ground(self) -> list[Path]:
        """Photos with no insulator, to count false strings on."""
        return self._ground()[::HELD_OUT_EVERY]

    def _ground(self) -> list[Path]:
        return sorted((self.data / "ground").glob("*.jpg"))
