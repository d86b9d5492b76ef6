"""Which picture a label means. Every reader and every split list follows this one rule.

Cameras reuse file names, so the name only gives candidates. A label means the candidate at the path that it writes,
or else the one whose set (see `reference.py`) is most like its own. It never means a preview, a mask, or a namesake
from another set. If two different pictures are left, nothing is guessed.
"""

import filecmp
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from insulator_yolo.datasets.names import (
    LABEL_WORDS,
    PICTURE_WORDS,
    before_uploads,
    fold,
    picture_stem,
    words,
    written_path,
)
from insulator_yolo.datasets.records import SourceError
from insulator_yolo.datasets.sources.reference import Reference, SetPath, set_of
from insulator_yolo.errors import InputError

type Place = Path | SetPath | str  # a folder, a set, or a set's last name
type Lookup = dict[tuple[str, Place], list[Path]]  # pictures by their stem and a place

CROWD = 16  # a folder name that more pictures of one name share says little about which is meant
_DRAWN_ON = re.compile(
    r"\b(visuali[sz](ations?|ed)|viz|previews?|overlays?|thumb(nail)?s|masks?|segmentation ?(class|object)\w*)\b"
)


class PictureIndex:
    """The pictures of a folder, by name.

    Args:
        folder: The folder.
        pictures: Their paths, relative to it.
    """

    def __init__(self, folder: Path, pictures: Iterable[Path]) -> None:
        self._folder = folder
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self._by_place: Lookup = defaultdict(list)
        self._by_set_name: Lookup = defaultdict(list)  # under every name in their set
        self._uploaded_as: dict[str, set[str]] = defaultdict(set)
        self._picture_sets: set[SetPath] = set()
        self._last_set_names: set[str] = set()
        self._label_folders: set[SetPath] = set()
        self._label_sets: set[SetPath] = set()
        for picture in pictures:
            self._add(picture)

    def _add(self, picture: Path) -> None:
        stem = fold(picture.stem)
        picture_set = set_of(picture.parent)
        self._by_stem[stem].append(picture)
        self._uploaded_as[_upload_name(stem)].add(stem)
        self._picture_sets.add(picture_set)
        self._by_place[stem, picture.parent].append(picture)
        self._by_place[stem, picture_set].append(picture)
        if picture_set:
            last_name = picture_set[-1]
            self._by_place[stem, last_name].append(picture)
            self._last_set_names.add(last_name)
        for name in set(picture_set):
            self._by_set_name[stem, name].append(picture)

    def reserve_for(self, references: Iterable[Reference]) -> None:
        """Keep the pictures in the sets of some label files from the labels of other sets.

        Args:
            references: One for each label file.
        """
        for reference in references:
            self._label_folders.add(reference.folder_set)
            self._label_sets.update(reference.sets)

    def has(self, name: str) -> bool:
        """Look for a name anywhere in the folder.

        Args:
            name: A picture's name, with or without its extension.

        Returns:
            Whether any picture has it.
        """
        return bool(self._stems(PurePosixPath(name)))

    def find(self, reference: Reference) -> Path:
        """Find the picture that a label file means.

        Args:
            reference: The label file, and what it calls the picture.

        Returns:
            The picture's path inside the folder.

        Raises:
            InputError: If there is none.
            SourceError: If it could be either of two.
        """
        names = []
        if reference.sidecar:
            names.append(PurePosixPath(reference.file.stem))
        if reference.written:
            names.append(reference.path)
        for name in names:
            stems = self._stems(name)
            if not stems:
                continue
            if candidates := self._candidates(reference, stems):
                return self._best(reference, candidates)
            namesakes = self._by_stem[stems[0]]
            raise InputError(f"its picture is missing: {namesakes[0]} is a preview, or belongs to another set")
        raise InputError(f"no picture is named {reference.written or reference.file.stem}")

    def _stems(self, name: PurePosixPath) -> list[str]:
        """The stems that a name stands for: its own, or else those that Label Studio would have changed into it."""
        literal = picture_stem(name)
        if literal in self._by_stem:
            return [literal]
        unquoted_name = written_path(unquote(str(name)))
        unquoted = picture_stem(unquoted_name)
        if unquoted in self._by_stem:
            return [unquoted]
        for stem in before_uploads(unquoted):
            if originals := self._uploaded_as.get(_upload_name(stem)):
                return sorted(originals)
        return []

    def _candidates(self, reference: Reference, stems: list[str]) -> list[Path]:
        """The pictures with these stems in the likeliest place that has any."""
        if exact := self._at_written_path(reference, stems):
            return exact
        for pictures in self._shortlists(reference, stems):
            if len(pictures) > CROWD:  # weighing them all for every label would grow with the square
                pictures = self._sharing_rare_names(reference, stems) or pictures
            allowed = [picture for picture in pictures if self._may_mean(reference, picture)]
            if allowed:
                return allowed
        return []

    def _at(self, stems: list[str], place: Place) -> list[Path]:
        return _look_up(self._by_place, stems, place)

    def _at_written_path(self, reference: Reference, stems: list[str]) -> list[Path]:
        """The pictures in the very folder that is written, unless a sidecar has one right beside it."""
        path = reference.path
        label_folder = reference.file.parent
        if len(path.parts) < 2:
            return []
        if reference.sidecar and self._at(stems, label_folder):
            return []
        written_folder = os.path.normpath(label_folder / path.parent)
        return self._at(stems, Path(written_folder))

    def _sharing_rare_names(self, reference: Reference, stems: list[str]) -> list[Path]:
        names = reference.own_set + set_of(reference.path.parent)
        found = set()
        for name in set(names):
            pictures = _look_up(self._by_set_name, stems, name)
            if len(pictures) <= CROWD:
                found.update(pictures)
        return sorted(found)

    def _shortlists(self, reference: Reference, stems: list[str]) -> Iterator[list[Path]]:
        """The pictures with these stems in ever wider places."""
        if written_set := reference.written_set:
            for label_set in reference.sets:
                yield self._at(stems, label_set + written_set)
            yield self._at(stems, written_set[-1])

        own_set = reference.own_set
        yield self._at(stems, own_set)
        if not reference.sidecar and own_set not in self._picture_sets:
            named_alike = self._at(stems, own_set[-1]) if own_set else []
            yield named_alike or self._at(stems, reference.folder_set)

        yield _joined([self._by_stem[stem] for stem in stems])

    def _may_mean(self, reference: Reference, picture: Path) -> bool:
        """Whether a picture of the right name is neither a preview nor another set's."""
        picture_set = set_of(picture.parent)
        written_set = reference.written_set
        foreign_names = set(picture_set).difference(reference.own_set, written_set)
        if any(map(_DRAWN_ON.search, foreign_names)):
            return False

        written_folder = written_set[-1] if written_set else None
        in_written_folder = written_folder in picture_set
        if written_folder in self._last_set_names and not in_written_folder:
            return False  # the folder that it names is here, without this picture

        label_sets = reference.sets
        if picture_set in label_sets:
            return True
        has_own_pictures = not self._picture_sets.isdisjoint(label_sets)
        if has_own_pictures:
            if picture_set in self._label_sets:
                return False
            is_inside = any(_is_within(picture_set, label_set) for label_set in label_sets)
            if not is_inside and not in_written_folder:
                return False
        return not self._is_under_other_labels(picture_set, foreign_names)

    def _is_under_other_labels(self, picture_set: SetPath, foreign_names: set[str]) -> bool:
        """Whether the picture's set, or one around it, has labels of its own and a name that the label lacks."""
        for depth in range(1, len(picture_set) + 1):
            outer_set = picture_set[:depth]
            if outer_set in self._label_folders and foreign_names.intersection(outer_set):
                return True
        return False

    def _best(self, reference: Reference, candidates: list[Path]) -> Path:
        """The candidate that fits best. Equals must be the same file twice."""
        if len(candidates) == 1:
            return candidates[0]
        fits = {picture: _fit(reference, picture) for picture in candidates}
        best = max(candidates, key=fits.__getitem__)
        for rival in candidates:
            if rival == best or fits[rival] < fits[best]:
                continue
            if not filecmp.cmp(self._folder / best, self._folder / rival, shallow=False):
                raise SourceError(
                    f"{reference.described} could mean {best} or {rival}. Give each set of pictures and its labels "
                    "a folder of its own, or write the pictures' paths"
                )
        return best


class _Fit(NamedTuple):
    """How well a picture fits a reference. Earlier fields outrank later ones."""

    trusted_folders_matched: int
    set_names_shared: int
    set_names_in_order: int
    has_no_foreign_name: bool
    set_holds_label: bool
    outside_label_folder: bool
    beside_label: bool
    written_folders_matched: int
    same_extension: bool
    same_letter_case: bool


def _fit(reference: Reference, picture: Path) -> _Fit:
    label_set = reference.own_set
    picture_set = set_of(picture.parent)
    set_names = set(picture_set)
    path = reference.path
    folders_matched = _shared_at_end(set_of(path.parent), picture_set)
    names = {path.name}
    if reference.sidecar:
        names.add(reference.file.stem)
    return _Fit(
        trusted_folders_matched=0 if reference.sidecar else folders_matched,
        set_names_shared=len(set_names.intersection(label_set)),
        set_names_in_order=_shared_in_order(label_set, picture_set),
        has_no_foreign_name=set_names.issubset(label_set + reference.written_set),
        set_holds_label=_is_within(label_set, picture_set),
        outside_label_folder=not _is_for_labels(picture.parent),
        beside_label=picture.parent == reference.file.parent,
        written_folders_matched=folders_matched,
        same_extension=fold(picture.name) in map(fold, names),
        same_letter_case=picture.name in names or picture.stem in names,
    )


def _is_for_labels(folder: Path) -> bool:
    folder_words = words(folder.name)
    return PICTURE_WORDS.isdisjoint(folder_words) and not LABEL_WORDS.isdisjoint(folder_words)


def _is_within(inner: SetPath, outer: SetPath) -> bool:
    return inner[: len(outer)] == outer


def _shared_at_end(one: SetPath, other: SetPath) -> int:
    count = 0
    for one_name, other_name in zip(reversed(one), reversed(other)):
        if one_name != other_name:
            break
        count += 1
    return count


@lru_cache(maxsize=100_000)
def _shared_in_order(one: SetPath, other: SetPath) -> int:
    blocks = SequenceMatcher(None, one, other).get_matching_blocks()
    return sum(block.size for block in blocks)


def _look_up(lookup: Lookup, stems: list[str], place: Place) -> list[Path]:
    return _joined([lookup.get((stem, place), []) for stem in stems])


def _joined(lists: list[list[Path]]) -> list[Path]:
    """A lone list is not copied, since it may be long."""
    if len(lists) == 1:
        return lists[0]
    joined = []
    for pictures in lists:
        joined += pictures
    return joined


def _upload_name(stem: str) -> str:
    """A name as Label Studio stores an upload, less the prefix."""
    return re.sub(r"[^-\w.]", "", stem.replace(" ", "_"))
