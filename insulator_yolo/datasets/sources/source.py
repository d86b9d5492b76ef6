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
from insulator_yolo.datasets.sources.pairing import PictureIndex, Reference
from insulator_yolo.errors import InputError
from insulator_yolo.files.pictures import files_in, is_picture

MAX_LABEL_BYTES = 1_000_000_000
MALFORMED = ValueError, TypeError, IndexError, AttributeError, ArithmeticError, RecursionError, ParseError


class Source:
    """A folder of labelled pictures. Paths in its attributes and in a reader's calls are relative to `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files = [file.relative_to(folder) for file in files_in(folder)]
        self.inspections: list[Path] = []  # their detections, which are not in `files`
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
        return [file for file in self.files if file.suffix.lower() in suffixes]

    def read(self, file: Path) -> bytes:
        """The bytes of a label file."""
        if (self.folder / file).stat().st_size > MAX_LABEL_BYTES:
            raise InputError(f"over the limit of {MAX_LABEL_BYTES // 10**9} GB for a label file")
        return (self.folder / file).read_bytes()

    def read_json(self, file: Path) -> Any:
        return json.loads(self.read(file))

    def read_xml(self, file: Path, root_tag: str) -> Any:
        """The root element of an XML file. Entities are refused."""
        root = ElementTree.fromstring(self.read(file))
        if root.tag != root_tag:
            raise InputError(f"its root is <{root.tag}>, not <{root_tag}>")
        return root

    def mentioning(self, files: list[Path], *texts: str) -> Iterator[Path]:
        """The files that hold all of these texts. They need not parse: the reader reports that."""
        for file in files:
            content = b""
            with self.costing(file, "file"):
                content = self.read(file).replace(b"\0", b"")  # ASCII looks the same in UTF-16, but for the zeros
            if all(text.encode() in content for text in texts):
                yield file

    def json_with(self, *keys: str) -> list[Path]:
        """The JSON files that mention all of these keys."""
        quoted = [f'"{key}"' for key in keys]
        return list(self.mentioning(self.with_suffix(".json"), *quoted))

    def report(self, where: object, problem: object) -> None:
        self.problems.append(f"{where}: {str(problem).replace(f'{self.folder}{os.sep}', '')}")

    @contextmanager
    def costing(self, where: object, what: str) -> Iterator[None]:
        """If the block meets malformed data, report that `what` is left out and carry on."""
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
