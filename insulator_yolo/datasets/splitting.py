"""Give every picture a split, so that no photo is in two."""

import random
from collections import Counter
from collections.abc import Sequence

from insulator_yolo.datasets.records import SPLITS, Picture
from insulator_yolo.errors import InputError

Group = list[Picture]  # the copies of one photo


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
    """Keep the source's splits if they are clean, and otherwise deal the photos out by `ratios`."""
    groups = random.Random(seed).sample(groups, len(groups))
    shares = {split: ratio / sum(ratios) for split, ratio in zip(SPLITS, ratios) if ratio}
    leaking = any(len(homes(group)) > 1 for group in groups) and not keep_leaks
    fixed = [] if leaking else [group for group in groups if homes(group)]
    present = {split for group in fixed for split in homes(group)}
    if len(fixed) == len(groups) and not {"train", "val"} <= present:  # training needs both: cut them from the rest
        fixed = [group for group in fixed if "test" in homes(group)]
        shares = {split: share for split, share in shares.items() if split != "test"}
    for group in fixed:
        home = min(homes(group))
        for picture in group:
            picture.split = picture.split or home
    kept = set(map(id, fixed))
    _deal([group for group in groups if id(group) not in kept], [p for group in fixed for p in group], shares)


def _deal(free: list[Group], placed: list[Picture], shares: dict[str, float]) -> None:
    sizes = Counter(picture.split for picture in placed)
    seen = {(picture.split, box.name) for picture in placed for box in picture.boxes}
    total = (sum(sizes[split] for split in shares) + sum(map(len, free))) / sum(shares.values())
    waiting = dict(enumerate(free))
    classes = [{box.name for picture in group for box in picture.boxes} for group in free]

    def room(split: str) -> float:
        return shares[split] * total - sizes[split]

    def place(i: int, split: str) -> None:
        for picture in waiting.pop(i):
            picture.split = split
        sizes[split] += len(free[i])
        seen.update((split, name) for name in classes[i])

    # Every class in every split, the rarest first while its few photos are still free. None stands for any photo.
    photos = Counter(name for names in classes for name in names)
    for name in [*sorted(photos, key=lambda name: (photos[name], name)), None]:
        for split in shares:
            options = [i for i in waiting if name is None or name in classes[i]]
            if options and not ((split, name) in seen or (name is None and sizes[split])):
                # Prefer a photo that the split has room for, and one that uses up no other split's last chance.
                place(
                    i := min(
                        options, key=lambda i: (len(free[i]) > room(split), _waste(classes[i], split, seen, photos))
                    ),
                    split,
                )
                photos.subtract(classes[i])
    for i, group in list(waiting.items()):  # move as little as possible
        if len(homes(group)) == 1 and (home := min(homes(group))) in shares and room(home) >= len(group):
            place(i, home)
    for i in list(waiting):
        place(i, max(shares, key=lambda split: room(split) / shares[split]))


def _waste(names: set[str], split: str, seen: set, photos: Counter) -> int:
    """How many scarce classes of a photo the split has already, less those that it lacks."""
    return sum(1 if (split, name) in seen else -1 for name in names if photos[name] <= len(SPLITS))
