"""One folder being read: its files, and the pictures, classes and problems found so far.

Readers know their format's syntax. What they share is here: starting the labelling of a picture, and making one bad
box or file cost no more than itself.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from defusedxml import ElementTree

from insulator_yolo.datasets.records import Picture, SourceError
from insulator_yolo.datasets.sources.labelling import Labelling
from insulator_yolo.datasets.sources.pairing import PictureIndex
from insulator_yolo.datasets.sources.reference import Reference
from insulator_yolo.errors import InputError
from insulator_yolo.files.pictures import files_in, is_picture

MAX_LABEL_BYTES = 1_000_000_000
MALFORMED = ValueError, TypeError, IndexError, AttributeError, ArithmeticError, RecursionError, ParseError


class Source:
    """A folder of labelled pictures. Paths in its attributes and in a reader's calls are relative to `folder`.

    Args:
        folder: The folder.

    Attributes:
        files: The files that readers look at.
        inspections: The detections of each inspection folder, which are not in `files`.
        index: Finds the picture that a label means.
        classes: The classes that its files declare, in their order.
        pictures: The pictures that have labels, by path.
        labellings: What each label file says of each of those.
        notes: What was decided about its splits.
        problems: What was left out or mended.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files = [file.relative_to(folder) for file in files_in(folder)]
        self.inspections: list[Path] = []
        self.index = PictureIndex(folder, [])
        self.classes: list[str] = []
        self.pictures: dict[Path, Picture] = {}
        self.labellings: dict[Path, list[Labelling]] = defaultdict(list)
        self.notes: list[str] = []
        self.problems: list[str] = []

    def index_pictures(self) -> None:
        """Let labels find the pictures among `files`."""
        self.index = PictureIndex(self.folder, filter(is_picture, self.files))

    def with_suffix(self, *suffixes: str) -> list[Path]:
        """Pick files by their extension, in any letter case.

        Args:
            *suffixes: Extensions in lower case, with their dots.

        Returns:
            The files that have any of them.
        """
        return [file for file in self.files if file.suffix.lower() in suffixes]

    def with_name(self, name: str) -> list[Path]:
        """Pick the files that a tool always gives one name.

        Args:
            name: The exact name.

        Returns:
            Those files, in any folder.
        """
        return [file for file in self.files if file.name == name]

    def read(self, file: Path) -> bytes:
        """Read a label file.

        Args:
            file: The file.

        Returns:
            Its bytes.

        Raises:
            InputError: If it is over `MAX_LABEL_BYTES`.
        """
        path = self.folder / file
        if path.stat().st_size > MAX_LABEL_BYTES:
            gigabytes = MAX_LABEL_BYTES // 10**9
            raise InputError(f"over the limit of {gigabytes} GB for a label file")
        return path.read_bytes()

    def read_json(self, file: Path) -> Any:
        """Parse a JSON label file.

        Args:
            file: The file.

        Returns:
            Its content.

        Raises:
            ValueError: If it is too large or not JSON.
        """
        return json.loads(self.read(file))

    def read_xml(self, file: Path, root_tag: str) -> Any:
        """Parse an XML label file. Entities are refused.

        Args:
            file: The file.
            root_tag: The tag that its format starts with.

        Returns:
            The root element.

        Raises:
            InputError: If it is too large or has another root.
            ParseError: If it is not XML.
        """
        root = ElementTree.fromstring(self.read(file))
        if root.tag != root_tag:
            raise InputError(f"its root is <{root.tag}>, not <{root_tag}>")
        return root

    def mentioning(self, files: list[Path], *texts: str) -> Iterator[Path]:
        """Pick files by their content. They need not parse: the reader reports that.

        Args:
            files: The files to search.
            *texts: What to look for, in ASCII.

        Yields:
            The files that hold all of the texts.
        """
        for file in files:
            content = b""
            with self.costing(file, "file"):
                content = self.read(file).replace(b"\0", b"")  # ASCII looks the same in UTF-16, but for the zeros
            if all(text.encode() in content for text in texts):
                yield file

    def json_with(self, *keys: str) -> list[Path]:
        """Pick JSON files by their keys, at any depth.

        Args:
            *keys: The keys that mark a format.

        Returns:
            The files that mention all of them.
        """
        files = self.with_suffix(".json")
        quoted = [f'"{key}"' for key in keys]
        return list(self.mentioning(files, *quoted))

    def report(self, where: object, problem: object) -> None:
        """Add to `problems`.

        Args:
            where: The file, and the place in it.
            problem: What is wrong. The source's own folder is cut from any path in it.
        """
        own_folder = f"{self.folder}{os.sep}"
        text = str(problem).replace(own_folder, "")
        self.problems.append(f"{where}: {text}")

    @contextmanager
    def costing(self, where: object, what: str) -> Iterator[None]:
        """If the block meets malformed data, report that something is left out and carry on after the block.

        Args:
            where: The file, and the place in it.
            what: What the block reads, such as `box` or `file`.

        Raises:
            SourceError: If the block does, since that stops the whole source.
        """
        try:
            yield
        except SourceError:
            raise
        except KeyError as error:
            self.report(where, f"{what} left out: {error} is missing or unknown")
        except MALFORMED as error:
            self.report(where, f"{what} left out: {error}")

    def label(self, reference: Reference, size: Sequence[Any] = (), picture: Path | None = None) -> Labelling:
        """Start on the boxes that a label file gives a picture, or go on with them if the file names it again.

        Args:
            reference: The label file, and what it calls the picture.
            size: The picture's width and height, if the label file states them.
            picture: The picture's path, if that is known already.

        Returns:
            The labelling to add boxes to.

        Raises:
            InputError: If the picture is missing or unreadable.
            SourceError: If the reference could mean either of two.
        """
        file = picture or self.index.find(reference)
        for labelling in self.labellings.get(file, []):
            if labelling.reference == reference:
                return labelling
        record = self.pictures.get(file) or Picture(self.folder / file, file)
        labelling = Labelling(record, reference, size, self.report)
        self.pictures[file] = record
        self.labellings[file].append(labelling)
        return labelling
