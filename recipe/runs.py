"""Every run of the recipe, by name."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Run:
    """One training. The defaults are the baseline, against which each trial changes one thing.

    Attributes:
        name: The name of its weights.
        model: Its YAML, from the repository's root.
        backbone: The timm network that takes the YAML's backbone's place.
        start: The run whose weights it starts from. With none, its backbone starts from ImageNet's.
        settled: Whether its batch norms' statistics and its first layers stay as they are, which suits a CPU.
        steps: How many batches it trains on.
        batch: The sheets in a batch.
        rate: The highest learning rate of the neck and head.
        backbone_rate: The same for the backbone.
        drop_path: How often the backbone's last block is skipped.
        sprites: It uses the sprites whose seeds are below this.
        photo_share: The share of its sheets that are cut from real photos.
        porcelain: Whether it uses the porcelain sprites, with their breaks and burns.
        edited: Whether views of photos are edited.
        merged: Whether the labellings of each photo are merged.
        decoys: Whether it is shown more of the healthy places that fooled an earlier model.
        rhythm: Whether it also learns to mark every rendered disc.
        teacher: The run that it is distilled from.
        seed: The seed of its sheets and first weights.
    """

    name: str
    model: str = "model_yamls/insulator-n.yaml"
    backbone: str = "tf_efficientnetv2_b0"
    start: str | None = None
    settled: bool = False
    steps: int = 800
    batch: int = 16
    rate: float = 2e-3
    backbone_rate: float = 6e-4
    drop_path: float = 0.1
    sprites: int = 4000
    photo_share: float = 0.4
    porcelain: bool = False
    edited: bool = False
    merged: bool = False
    decoys: bool = False
    rhythm: bool = False
    teacher: str | None = None
    seed: int = 0

    @property
    def is_finder(self) -> bool:
        """Whether the model finds strings alone, as turned boxes."""
        return self.model == FINDER


FINDER = "model_yamls/insulator-strings.yaml"
TEACHER = Run(
    "teacher",
    backbone="convnext_tiny.in12k_ft_in1k",
    steps=1500,
    batch=24,
    backbone_rate=1.5e-4,
    drop_path=0.2,
    porcelain=True,
    merged=True,
)
RENDERED_FINDER = Run(
    "rendered-finder", FINDER, "mobilenetv4_conv_small", steps=1200, backbone_rate=1e-3, drop_path=0, porcelain=True
)
TRIALS = [
    Run("baseline"),
    Run("few-sprites", sprites=400),
    Run("porcelain-sprites", porcelain=True),
    Run("edited", edited=True),
    Run("rhythm", rhythm=True),
    Run("stride-4", model="recipe/models/stride-4.yaml"),
    Run("convnext-pico", backbone="convnext_pico", backbone_rate=3e-4),
    Run("merged", merged=True),
    Run("decoys", decoys=True),
    Run("more-renders", photo_share=0.2),
    Run("distilled", teacher="teacher"),
    Run("second-seed", seed=1),
]
FINAL_FINDER = replace(RENDERED_FINDER, name="finder", start="rendered-finder", steps=3500, photo_share=0.3, seed=2)
ON_CPU = Run(
    "on-cpu",
    start="porcelain",
    settled=True,
    steps=3560,
    batch=2,
    rate=6e-4,
    backbone_rate=2.5e-4,
    drop_path=0,
    sprites=1800,
    photo_share=0.4,
    edited=True,
    merged=True,
    decoys=True,
)
ON_CPU_2 = replace(
    ON_CPU, name="on-cpu-2", start="on-cpu", steps=3200, rate=5e-4, sprites=2000, photo_share=0.3, seed=1
)
FINDERS = [replace(RENDERED_FINDER, photo_share=0), FINAL_FINDER]
RUNS = {run.name: run for run in [ON_CPU, ON_CPU_2, TEACHER, *FINDERS, *TRIALS]}
