"""Give every picture a split, so that no photo is in two."""

import random
from collections.abc import Sequence

from insulator_yolo.datasets.records import SPLITS, Picture
from insulator_yolo.datasets.splits.dealer import Dealer
from insulator_yolo.datasets.splits.groups import Group, splits_of
from insulator_yolo.errors import InputError


def follow_split_file(groups: list[Group], keep_leaks: bool) -> list[Picture]:
    """Put the pictures that a split file does not name in train.

    Args:
        groups: The pictures by photo, with the splits that the file gave them.
        keep_leaks: Allow a photo in several splits.

    Returns:
        The ones left without a split: copies of val or test photos, which would leak or change those splits.

    Raises:
        InputError: If the file puts one photo in two splits.
    """
    left_out = []
    for group in groups:
        if not keep_leaks:
            _require_one_split(group)
        is_held_out = bool(splits_of(group) - {"train"})
        for picture in group:
            if picture.split:
                continue
            if is_held_out and not keep_leaks:
                left_out.append(picture)
            else:
                picture.split = "train"
    return left_out


def _require_one_split(group: Group) -> None:
    by_split = {picture.split: picture for picture in group if picture.split}
    if len(by_split) > 1:
        one, other, *_ = by_split.values()
        raise InputError(
            f"The split file puts {one.name} in {one.split} and {other.name} in {other.split}, "
            "but they show the same photo. Put them in one split, or pass --keep-leaks"
        )


def split_groups(groups: list[Group], ratios: Sequence[float], seed: int, keep_leaks: bool) -> None:
    """Keep the sources' splits if they are clean, and otherwise deal the photos out anew.

    A held-out photo with no copy in train always stays held out.

    Args:
        groups: The pictures by photo. Their splits are changed.
        ratios: The shares of train, val and test.
        seed: Decides which photo goes where.
        keep_leaks: Leave a photo in several splits if its source has it so.
    """
    shuffled = random.Random(seed).sample(groups, len(groups))
    given_splits = list(map(splits_of, shuffled))
    train_leaks = not keep_leaks and any(map(_leaks_from_train, given_splits))
    has_val = "val" in set().union(*given_splits)
    needs_val = all(given_splits) and not has_val

    shares = _shares(ratios)
    if needs_val and not train_leaks:  # it is cut from train, and test stays as it is
        shares.pop("test", None)

    free = []
    placed = []
    for group, splits in zip(shuffled, given_splits):
        is_dealt_again = train_leaks and "train" in splits
        may_become_val = needs_val and splits == {"train"}
        if not splits or is_dealt_again or may_become_val:
            free.append(group)
            continue
        first_split = min(splits, key=SPLITS.index)
        for picture in group:
            if not keep_leaks or not picture.split:
                picture.split = first_split
        placed += group
    Dealer(free, placed, shares).deal()


def _leaks_from_train(splits: set[str]) -> bool:
    return "train" in splits and len(splits) > 1


def _shares(ratios: Sequence[float]) -> dict[str, float]:
    """The share of each split that is to have any pictures."""
    total = sum(ratios)
    shares = {}
    for split, ratio in zip(SPLITS, ratios):
        if ratio:
            shares[split] = ratio / total
    return shares
