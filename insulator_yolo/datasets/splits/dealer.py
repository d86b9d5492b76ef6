"""Dealing groups of pictures out to train, val and test."""

from collections import Counter
from functools import partial

from insulator_yolo.datasets.records import SPLITS, Picture, classes_in
from insulator_yolo.datasets.splits.groups import Group, splits_of

LARGE_SHARE = 0.05  # a group with more than this share of the pictures is placed before the rest


class _Lot:
    """A group that waits for its split."""

    def __init__(self, pictures: Group) -> None:
        self.pictures = pictures
        self.size = len(pictures)
        self.classes = classes_in(pictures)


class Dealer:
    """Deals groups out so that each split has about its share of the pictures, and every class where it can.

    Args:
        free: The groups to deal, in a random order.
        placed: The pictures that keep their split.
        shares: Each split's share of the pictures.
    """

    def __init__(self, free: list[Group], placed: list[Picture], shares: dict[str, float]) -> None:
        self.shares = shares
        self.waiting = dict.fromkeys(map(_Lot, free))  # an ordered set
        self.waiting_with_class: Counter[str] = Counter()
        for lot in self.waiting:
            self.waiting_with_class.update(lot.classes)

        self.sizes: Counter[str | None] = Counter()
        self.classes_seen: dict[str | None, set[str]] = {split: set() for split in SPLITS}
        for picture in placed:
            self.sizes[picture.split] += 1
            self.classes_seen[picture.split] |= picture.classes

        placed_count = sum(self.sizes[split] for split in shares)
        free_count = sum(map(len, free))
        self.total = (placed_count + free_count) / sum(shares.values())  # as if no split were left out of `shares`

    def deal(self) -> None:
        """Set the split of every picture in the free groups."""
        self._place_oversized()
        self._spread_classes()
        self._keep_where_there_is_room()
        self._place_large()
        for lot in list(self.waiting):
            emptiest = max(self._open_splits(lot), key=self._room_for_its_share)
            self._place(lot, emptiest)

    def _place_oversized(self) -> None:
        """Groups that fit only train go there. If none fits an empty val, it takes the smallest."""
        oversized = [lot for lot in self.waiting if self._open_splits(lot) == ["train"]]
        if not self.sizes["val"] and len(self.waiting) > 1 and not self._fitting("val"):
            smallest = min(self.waiting, key=lambda lot: lot.size)
            self._place(smallest, "val")
        for lot in oversized:
            if lot in self.waiting:
                self._place(lot, "train")

    def _spread_classes(self) -> None:
        """Give every split every class, the rarest first while its few photos are still free, and then any photo."""
        by_name = sorted(self.waiting_with_class)
        rarest_first = sorted(by_name, key=self.waiting_with_class.__getitem__)
        for name in rarest_first:
            for split in self.shares:
                if name not in self.classes_seen[split]:
                    options = [lot for lot in self._options(split) if name in lot.classes]
                    self._place_cheapest(options, split)
        for split in self.shares:
            if not self.sizes[split]:
                self._place_cheapest(self._options(split), split)

    def _keep_where_there_is_room(self) -> None:
        """Move as few pictures as possible from the splits that their sources gave them."""
        for lot in list(self.waiting):
            given_splits = splits_of(lot.pictures)
            if len(given_splits) != 1:
                continue
            split = given_splits.pop()
            if split in self.shares and self._room(split) >= lot.size:
                self._place(lot, split)

    def _place_large(self) -> None:
        limit = max(LARGE_SHARE * self.total, 1)
        large = [lot for lot in self.waiting if lot.size > limit]
        large.sort(key=lambda lot: lot.size, reverse=True)
        for lot in large:
            roomiest = max(self._open_splits(lot), key=self._room)
            self._place(lot, roomiest)

    def _place_cheapest(self, options: list[_Lot], split: str) -> None:
        if options:
            cheapest = min(options, key=partial(self._cost, split=split))
            self._place(cheapest, split)

    def _place(self, lot: _Lot, split: str) -> None:
        del self.waiting[lot]
        for picture in lot.pictures:
            picture.split = split
        self.sizes[split] += lot.size
        self.classes_seen[split] |= lot.classes
        self.waiting_with_class.subtract(lot.classes)

    def _target(self, split: str) -> float:
        return self.shares[split] * self.total

    def _room(self, split: str) -> float:
        return self._target(split) - self.sizes[split]

    def _room_for_its_share(self, split: str) -> float:
        return self._room(split) / self.shares[split]

    def _fits(self, lot: _Lot, split: str) -> bool:
        """Whether a split can take a group. Val and test take none that would swell them far past their shares."""
        if split == "train":
            return True
        largest_group = max(2 * self._target(split), 1)
        largest_split = max(largest_group, self.total / 3)
        new_size = self.sizes[split] + lot.size
        return lot.size <= largest_group and new_size <= largest_split

    def _open_splits(self, lot: _Lot) -> list[str]:
        return [split for split in self.shares if self._fits(lot, split)]

    def _fitting(self, split: str) -> list[_Lot]:
        return [lot for lot in self.waiting if self._fits(lot, split)]

    def _options(self, split: str) -> list[_Lot]:
        """The groups that a split can take. The last one that fits an empty val is kept for it."""
        options = self._fitting(split)
        is_empty_train = split == "train" and not self.sizes["train"]
        if split == "val" or self.sizes["val"] or is_empty_train:
            return options
        for_val = self._fitting("val")
        if len(for_val) == 1:
            return [lot for lot in options if lot not in for_val]
        return options

    def _cost(self, lot: _Lot, split: str) -> tuple[bool, int]:
        """Prefer a group that the split has room for, and one that uses up no other split's last chance of a class."""
        waste = 0
        for name in lot.classes:
            is_scarce = self.waiting_with_class[name] <= len(SPLITS)
            if is_scarce:
                waste += 1 if name in self.classes_seen[split] else -1
        overflows = lot.size > self._room(split)
        return overflows, waste
