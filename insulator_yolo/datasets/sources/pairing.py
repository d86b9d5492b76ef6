"""Which picture a label means. Every reader and every split list follows this one rule.

Cameras reuse file names, so the name only gives candidates. A folder's *set* is its path without the words that say
what kind of file it holds: `line1/test_labels` and `line1/images/test` are both in the set (`line1`, `test`). A label
means the candidate at the path that it writes, or else the one whose set is most like its own. It never means a
preview, a mask, or a namesake from another set. If two different pictures are left, nothing is guessed.
"""

import filecmp
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import chain
from pathlib import Path, PurePath, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from insulator_yolo.datasets.names import (
    LABEL_WORDS,
    PICTURE_WORDS,
    UPLOAD_PREFIX,
    fold,
    picture_stem,
    set_name,
    words,
    written_path,
)
from insulator_yolo.datasets.records import SourceError
from insulator_yolo.errors import InputError

type SetPath = tuple[str, ...]

CROWD = 16  # a folder name that more pictures of one name share says little about which is meant
_DRAWN_ON = re.compile(
    r"\b(visuali[sz](ations?|ed)|viz|previews?|overlays?|thumb(nail)?s|masks?|segmentation ?(class|object)\w*)\b"
)


@lru_cache(maxsize=100_000)
def set_of(folder: PurePath) -> SetPath:
    """The telling parts of a folder's path."""
    return tuple(filter(None, map(set_name, folder.parts)))


class Reference(NamedTuple):
    """A mention of a picture.

    Attributes:
        file: The label file or list that holds it.
        written: The picture's name or path as the file gives it, if it does.
        sidecar: Whether the file labels one picture and is named after it. That name outranks `written`, which is
            often left over from before a renaming.
    """

    file: Path
    written: str = ""
    sidecar: bool = False

    @property
    def sets(self) -> list[SetPath]:
        """The sets that the file belongs to. A file of many pictures may name its own, as `val.json` does."""
        folder = set_of(self.file.parent)
        return [folder] if self.sidecar else [set_of(self.file.with_suffix("")), folder]

    @property
    def path(self) -> PurePosixPath:
        """The written path. Of an address it is the part that names the file."""
        text = self.written
        if query := re.search(r"\?(?:d|filepath)=([^&]+)", text):  # Label Studio's local storage
            text = unquote(query[1])
        elif "://" in text:
            text = text.partition("?")[0]
        return written_path(re.sub(r".*\bupload[/\\]\d+[/\\]", "", text))  # its folder for uploads is not the user's


class PictureIndex:
    """The pictures of a folder, by name. Paths are relative to that folder."""

    def __init__(self, folder: Path, pictures: Iterable[Path]) -> None:
        self._folder = folder
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self._by_place: dict[tuple[str, object], list[Path]] = defaultdict(list)
        self._by_set_name: dict[tuple[str, str], list[Path]] = defaultdict(list)
        self._picture_sets: set[SetPath] = set()
        self._label_folders: set[SetPath] = set()
        self._label_sets: set[SetPath] = set()
        self._uploaded_as: dict[str, set[str]] = defaultdict(set)
        for picture in pictures:
            stem, own_set = fold(picture.stem), set_of(picture.parent)
            self._by_stem[stem].append(picture)
            self._uploaded_as[_upload_name(stem)].add(stem)
            self._picture_sets.add(own_set)
            for place in picture.parent, own_set, *own_set[-1:]:
                self._by_place[stem, place].append(picture)
            for name in set(own_set):
                self._by_set_name[stem, name].append(picture)
        self._last_set_names = {own_set[-1] for own_set in self._picture_sets if own_set}

    def reserve_for(self, references: Iterable[Reference]) -> None:
        """Keep the pictures in the sets of these label files from the labels of other sets."""
        for reference in references:
            self._label_folders.add(set_of(reference.file.parent))
            self._label_sets.update(reference.sets)

    def has(self, name: str) -> bool:
        """Whether any picture has this name."""
        return bool(self._stems(PurePosixPath(name)))

    def find(self, reference: Reference) -> Path:
        """The picture that a reference means.

        Raises:
            InputError: There is none.
            SourceError: It could be either of two.
        """
        names = [PurePosixPath(reference.file.stem)] if reference.sidecar else []
        if reference.written:
            names.append(reference.path)
        for name in names:
            stems = self._stems(name)
            if candidates := self._candidates(reference, stems):
                return self._best(reference, candidates)
            if stems:
                others = self._by_stem[stems[0]]
                raise InputError(f"its picture is missing: {others[0]} is a preview, or belongs to another set")
        raise InputError(f"no picture is named {reference.written or reference.file.stem}")

    def _stems(self, name: PurePosixPath) -> list[str]:
        """The stems that a name stands for: its own, or else those that Label Studio would have changed into it."""
        spellings = [picture_stem(name), picture_stem(written_path(unquote(str(name))))]
        for stem in spellings:
            if stem in self._by_stem:
                return [stem]
        stem = spellings[-1]
        while UPLOAD_PREFIX.match(stem):
            stem = UPLOAD_PREFIX.sub("", stem)
            if originals := self._uploaded_as.get(_upload_name(stem)):
                return sorted(originals)
        return []

    def _candidates(self, reference: Reference, stems: list[str]) -> list[Path]:
        """The pictures with these stems in the likeliest place that has any."""
        path = reference.path
        beside = self._at(stems, reference.file.parent) if reference.sidecar else []
        if len(path.parts) > 1 and not beside:
            written_folder = Path(os.path.normpath(reference.file.parent / path.parent))
            if exact := self._at(stems, written_folder):
                return exact
        for pictures in self._shortlists(reference, stems):
            if len(pictures) > CROWD:  # weighing them all for every label would grow with the square
                pictures = self._sharing_rare_names(reference, stems) or pictures
            if allowed := [picture for picture in pictures if self._may_mean(reference, picture)]:
                return allowed
        return []

    def _at(self, stems: list[str], place: object) -> list[Path]:
        return _joined([self._by_place.get((stem, place), []) for stem in stems])

    def _sharing_rare_names(self, reference: Reference, stems: list[str]) -> list[Path]:
        found = set()
        for name in {*reference.sets[0], *set_of(reference.path.parent)}:
            pictures = _joined([self._by_set_name.get((stem, name), []) for stem in stems])
            if len(pictures) <= CROWD:
                found.update(pictures)
        return sorted(found)

    def _shortlists(self, reference: Reference, stems: list[str]) -> Iterator[list[Path]]:
        written_set = () if reference.sidecar else set_of(reference.path.parent)
        if written_set:
            for own_set in reference.sets:
                yield self._at(stems, own_set + written_set)
            yield self._at(stems, written_set[-1])
        yield self._at(stems, reference.sets[0])
        if reference.sets[0] not in self._picture_sets and len(reference.sets) > 1:
            below = self._at(stems, reference.sets[0][-1]) if reference.sets[0] else []
            yield below or self._at(stems, reference.sets[1])
        yield _joined([self._by_stem[stem] for stem in stems])

    def _may_mean(self, reference: Reference, picture: Path) -> bool:
        theirs = set_of(picture.parent)
        written_set = () if reference.sidecar else set_of(reference.path.parent)
        foreign = set(theirs) - {*reference.sets[0], *written_set}
        if any(_DRAWN_ON.search(part) for part in foreign):
            return False
        if written_set and written_set[-1] in self._last_set_names and written_set[-1] not in theirs:
            return False  # the folder that it names is here, without this picture
        if theirs in reference.sets:
            return True
        if not self._picture_sets.isdisjoint(reference.sets):  # the label's set has pictures of its own
            is_inside = any(theirs[: len(own)] == own for own in reference.sets)
            is_written = bool(written_set) and written_set[-1] in theirs
            if theirs in self._label_sets or not (is_inside or is_written):
                return False
        outer_sets = (theirs[:end] for end in range(1, len(theirs) + 1))
        return not any(outer in self._label_folders and foreign.intersection(outer) for outer in outer_sets)

    def _best(self, reference: Reference, candidates: list[Path]) -> Path:
        if len(candidates) == 1:
            return candidates[0]
        ranks = [_likeness(reference, picture) for picture in candidates]
        top = max(ranks)
        best, *rivals = [picture for picture, rank in zip(candidates, ranks) if rank == top]
        for rival in rivals:
            if not filecmp.cmp(self._folder / best, self._folder / rival, shallow=False):
                what = reference.file if reference.sidecar else f"'{reference.written}' in {reference.file}"
                raise SourceError(
                    f"{what} could mean {best} or {rival}. Give each set of pictures and its labels a folder of "
                    "its own, or write the pictures' paths"
                )
        return best


def _joined(lists: list[list[Path]]) -> list[Path]:
    return lists[0] if len(lists) == 1 else list(chain(*lists))


def _upload_name(stem: str) -> str:
    """A name as Label Studio stores an upload, less the prefix."""
    return re.sub(r"[^-\w.]", "", stem.replace(" ", "_"))


@lru_cache(maxsize=100_000)
def _shared_in_order(one: SetPath, other: SetPath) -> int:
    return sum(block.size for block in SequenceMatcher(None, one, other).get_matching_blocks())


def _likeness(reference: Reference, picture: Path) -> tuple[int, ...]:
    """How well a picture fits a reference. Earlier items outrank later ones."""
    own, theirs = reference.sets[0], set_of(picture.parent)
    path = reference.path
    folders_written = 0
    for written, actual in zip(reversed(set_of(path.parent)), reversed(theirs)):
        if written != actual:
            break
        folders_written += 1
    folder_words = set(words(picture.parent.name))
    among_labels = bool(folder_words & LABEL_WORDS) and not folder_words & PICTURE_WORDS
    names = {path.name, reference.file.stem} if reference.sidecar else {path.name}
    return (
        0 if reference.sidecar else folders_written,
        len(set(own) & set(theirs)),
        _shared_in_order(own, theirs),
        set(theirs) <= {*own, *(() if reference.sidecar else set_of(path.parent))},
        theirs == own[: len(theirs)],
        not among_labels,
        picture.parent == reference.file.parent,
        folders_written,
        fold(picture.name) in map(fold, names),
        picture.name in names or picture.stem in names,
    )
