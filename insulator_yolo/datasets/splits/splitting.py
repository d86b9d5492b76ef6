"""Give every picture a split, so that no photo is in two."""

import random
from collections import Counter
from collections.abc import Sequence

from insulator_yolo.datasets.records import SPLITS, Picture
from insulator_yolo.errors import InputError

type Group = list[Picture]  # the copies of one photo, or the photos of one scene

LARGE = 0.05  # a group with more than this share of the pictures is placed before the rest


def homes(group: Group) -> set[str]:
    """The splits that a photo's copies are in."""
    return {picture.split for picture in group if picture.split}


def follow_split_file(groups: list[Group], keep_leaks: bool) -> list[Picture]:
    """Put the pictures that a split file does not name in train.

    Returns the ones left without a split: copies of val or test photos, which would leak or change those splits.
    """
    left_out = []
    for group in groups:
        if len(homes(group)) > 1 and not keep_leaks:
            a, b, *_ = {picture.split: picture for picture in group if picture.split}.values()
            raise InputError(
                f"The split file puts {a.name} in {a.split} and {b.name} in {b.split}, but they show the same photo. "
                "Put them in one split, or pass --keep-leaks"
            )
        held_out = homes(group) - {"train"} and not keep_leaks
        for picture in group:
            if picture.split is None and held_out:
                left_out.append(picture)
            else:
                picture.split = picture.split or "train"
    return left_out


def split_groups(groups: list[Group], ratios: Sequence[float], seed: int, keep_leaks: bool) -> None:
    """Keep the sources' splits if they are clean, and otherwise deal the photos out by `ratios`.

    A held-out photo with no copy in train always stays held out.
    """
    groups = random.Random(seed).sample(groups, len(groups))
    shares = {split: ratio / sum(ratios) for split, ratio in zip(SPLITS, ratios) if ratio}
    present = set().union(*map(homes, groups))
    train_leaks = not keep_leaks and any("train" in homes(group) and len(homes(group)) > 1 for group in groups)
    needs_val = all(map(homes, groups)) and "val" not in present
    if needs_val and not train_leaks:  # it is cut from train, and test stays as it is
        shares.pop("test", None)
    free, placed = [], []
    for group in groups:
        own = homes(group)
        stays_in_train = not train_leaks and not (needs_val and own == {"train"})
        if not own or ("train" in own and not stays_in_train):
            free.append(group)
            continue
        home = min(own, key=SPLITS.index)
        for picture in group:
            picture.split = (picture.split if keep_leaks else None) or home
        placed += group
    Dealer(free, placed, shares).deal()


class Dealer:
    """Deals groups out so that each split has about its share of the pictures, and every class where it can.

    Args:
        free: The groups to deal, in a random order.
        placed: The pictures that keep their split.
        shares: Each split's share of the pictures.
    """

    def __init__(self, free: list[Group], placed: list[Picture], shares: dict[str, float]) -> None:
        self.waiting = dict(enumerate(free))
        self.shares = shares
        self.sizes = Counter(picture.split for picture in placed)
        self.seen = {(picture.split, box.name) for picture in placed for box in picture.boxes}
        pictures = sum(self.sizes[split] for split in shares) + sum(map(len, free))
        self.total = pictures / sum(shares.values())
        self.classes = [{box.name for picture in group for box in picture.boxes} for group in free]
        self.groups_left = Counter(name for names in self.classes for name in names)  # by class

    def deal(self) -> None:
        self._place_oversized()
        self._spread_classes()
        for i, group in list(self.waiting.items()):  # move as little as possible
            home = min(homes(group), default="")
            if len(homes(group)) == 1 and home in self.shares and self._room(home) >= len(group):
                self._place(i, home)
        large = [i for i, group in self.waiting.items() if len(group) > max(LARGE * self.total, 1)]
        for i in sorted(large, key=self._size, reverse=True):
            self._place(i, max(self._open_splits(i), key=self._room))
        for i in list(self.waiting):
            self._place(i, max(self._open_splits(i), key=lambda split: self._room(split) / self.shares[split]))

    def _size(self, i: int) -> int:
        return len(self.waiting[i])

    def _room(self, split: str) -> float:
        return self.shares[split] * self.total - self.sizes[split]

    def _fits(self, i: int, split: str) -> bool:
        """Whether a split can take a group. Val and test take none that would swell them far past their shares."""
        if split == "train":
            return True
        target = self.shares[split] * self.total
        is_small = self._size(i) <= max(2 * target, 1)
        return is_small and self.sizes[split] + self._size(i) <= max(2 * target, self.total / 3, 1)

    def _open_splits(self, i: int) -> list[str]:
        return [split for split in self.shares if self._fits(i, split)]

    def _place(self, i: int, split: str) -> None:
        group = self.waiting.pop(i)
        for picture in group:
            picture.split = split
        self.sizes[split] += len(group)
        self.seen.update((split, name) for name in self.classes[i])
        self.groups_left.subtract(self.classes[i])

    def _place_oversized(self) -> None:
        """Groups that fit only train go there. If that is all of them, val takes the smallest."""
        oversized = [i for i in self.waiting if self._open_splits(i) == ["train"]]
        if not self.sizes["val"] and len(self.waiting) > 1 and not any(self._fits(i, "val") for i in self.waiting):
            self._place(min(self.waiting, key=self._size), "val")
        for i in oversized:
            if i in self.waiting:
                self._place(i, "train")

    def _spread_classes(self) -> None:
        """Give every split every class, the rarest first while its few photos are still free, and then any photo."""
        rarest_first = sorted(self.groups_left, key=lambda name: (self.groups_left[name], name))
        for name in [*rarest_first, None]:
            for split in self.shares:
                is_served = (split, name) in self.seen if name else self.sizes[split] > 0
                if is_served or not (options := self._options(name, split)):
                    continue
                self._place(min(options, key=lambda i: self._cost(i, split)), split)

    def _options(self, name: str | None, split: str) -> list[int]:
        """The groups with a class that a split can take. The last one that fits an empty val is kept for it."""
        options = [i for i in self.waiting if (name is None or name in self.classes[i]) and self._fits(i, split)]
        if split != "val" and not self.sizes["val"] and (split != "train" or self.sizes["train"]):
            for_val = [i for i in self.waiting if self._fits(i, "val")]
            if len(for_val) == 1:
                return [i for i in options if i not in for_val]
        return options

    def _cost(self, i: int, split: str) -> tuple[bool, int]:
        """Prefer a group that the split has room for, and one that uses up no other split's last chance of a class."""
        waste = 0
        for name in self.classes[i]:
            if self.groups_left[name] <= len(SPLITS):
                waste += 1 if (split, name) in self.seen else -1
        return self._size(i) > self._room(split), waste
