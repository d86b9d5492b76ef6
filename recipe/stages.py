"""The stages of training. Each starts from the weights of the one before."""

from typing import NamedTuple


class Stage(NamedTuple):
    """One run of training.

    Attributes:
        name: The name of its folder and of its weights.
        minutes: How long it trains, by the clock.
        sprites: It uses the sprites whose seeds are below this.
        rate: The highest learning rate of the neck and head.
        final_rate: The share of that rate which is left at the end.
        photo_share: The share of its sheets that are cut from real photos.
        seed: The seed of its sheets.
        left_out: The materials whose sprites it does not use.
    """

    name: str
    minutes: float
    sprites: int
    rate: float
    final_rate: float
    photo_share: float
    seed: int
    left_out: tuple[str, ...] = ()


STAGES = [
    Stage("first", minutes=24, sprites=300, rate=5e-4, final_rate=0.3, photo_share=0.33, seed=1),
    Stage("second", minutes=56, sprites=350, rate=4.5e-4, final_rate=0.03, photo_share=0.33, seed=2),
    Stage(
        "third", minutes=7, sprites=350, rate=1.5e-4, final_rate=0.1, photo_share=0.5, seed=3, left_out=("porcelain",)
    ),
]
