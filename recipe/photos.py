"""The real photos: which of them train, and which only measure."""

from dataclasses import dataclass
from pathlib import Path

from insulator_yolo import prepare
from insulator_yolo.files.shipped import shipped_file
from recipe.classes import PHOTO_NAMES

CPLID_SCENES = Path(__file__).parents[1] / "benchmarks/cplid-scenes.csv"
HELD_OUT_EVERY = 4  # of the ground photos, in name order


@dataclass(frozen=True)
class Photos:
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
                prepare(self.data / folder, self.prepared / name, split, names=PHOTO_NAMES)

    def data_yaml(self, name: str) -> Path:
        """The data YAML of `defects`, `large` or `cplid`."""
        return self.prepared / name / "data.yaml"

    def training_folders(self) -> list[Path]:
        """The folders to train on, each as often as its weight."""
        return 2 * [self._train("defects")] + 4 * [self._train("large")] + [self._train("cplid")]

    def towers(self) -> list[Path]:
        """Training photos to paste sprites on. CPLID's count most, since they show the most steel and landscape."""
        return 5 * sorted(self._train("cplid").iterdir()) + sorted(self._train("defects").iterdir())

    def training_ground(self) -> list[Path]:
        """Photos with no insulator, to train on."""
        return sorted(set(self._ground()) - set(self.held_out_ground()))

    def held_out_ground(self) -> list[Path]:
        """Photos with no insulator, to count false strings on."""
        return self._ground()[::HELD_OUT_EVERY]

    def _ground(self) -> list[Path]:
        return sorted((self.data / "ground").glob("*.jpg"))

    def _train(self, name: str) -> Path:
        return self.prepared / name / "images/train"
