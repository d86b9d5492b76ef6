"""What the names of files and folders say: which picture, which set, and which split."""

import re
import string
import unicodedata
from functools import lru_cache
from pathlib import PurePath, PurePosixPath

from insulator_yolo.files.pictures import SUFFIXES

ROBOFLOW_SUFFIX = re.compile(r"_[a-z0-9]{3,4}\.rf\.[0-9a-z]+$", re.IGNORECASE)
# Label Studio puts eight hexadecimal digits before each name. Eight digits that spell a date are the user's own.
UPLOAD_PREFIX = re.compile(r"^(?!(?:19|20)\d\d[01]\d[0-3]\d)[0-9a-f]{8}(?:-|__)(?=.)")

EVAL = "eval"  # held out, in a name that does not say whether for val or for test
SPLIT_WORDS = {
    **dict.fromkeys(["train", "training", "trainval", "训练", "训练集"], "train"),
    **dict.fromkeys(["val", "valid", "validate", "validation", "dev", "验证", "验证集"], "val"),
    **dict.fromkeys(["test", "tests", "testing", "holdout", "heldout", "unseen", "测试", "测试集"], "test"),
    **dict.fromkeys(["eval", "evaluate", "evaluation"], EVAL),
}
PICTURE_WORDS = {"image", "images", "img", "imgs", "jpegimages", "jpeg", "jpg", "jpgs", "png", "pics"}
PICTURE_WORDS |= {"photo", "photos", "picture", "pictures"}
LABEL_WORDS = {"label", "labels", "annotation", "annotations", "ann", "anns", "anno", "annos", "instances", "gt"}
LABEL_WORDS |= {"xml", "xmls", "txt", "txts", "json", "jsons", "csv", "coco", "yolo", "labelme"}
FILLER_WORDS = {"obj", "data", "dataset", "set", "sets", "imagesets", "main"}
_PLAIN_WORDS = PICTURE_WORDS | LABEL_WORDS | FILLER_WORDS
_RUN_TOGETHER = re.compile(rf"(voc|{'|'.join(SPLIT_WORDS)})(set|data|dataset|images|labels|train|trainval|val|test)")
_FULL_WIDTH = 0xFEE0  # from a letter or digit to its wide form, which Chinese and Japanese keyboards type
_PLAIN_CHARACTERS = {ord(plain) + _FULL_WIDTH: plain for plain in string.ascii_letters + string.digits} | {0xA0: " "}


def fold(name: str) -> str:
    """A name without the differences that file systems and typists add."""
    return unicodedata.normalize("NFC", name).translate(_PLAIN_CHARACTERS).strip().casefold()


def written_path(text: str) -> PurePosixPath:
    """A path as it was written in a file, on any system."""
    return PurePosixPath(text.strip().replace("\\", "/"))


def picture_stem(path: PurePath) -> str:
    """The folded name of a picture without its extension, which it may not have."""
    return fold(path.stem if path.suffix.lower() in SUFFIXES else path.name)


@lru_cache(maxsize=100_000)
def words(name: str) -> tuple[str, ...]:
    """The words and numbers of a name, so that `TestImages_2` gives `test`, `images` and `2`."""
    spaced = fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    spaced = re.sub(r"(hold|held)[ _-]out", r"\1out", spaced)
    found: list[str] = []
    for word in re.findall(r"\d+|[^\W\d_]+", spaced):
        joined = None if word in SPLIT_WORDS else _RUN_TOGETHER.fullmatch(word)
        found += joined.groups() if joined else [word]
    return tuple(found)


@lru_cache(maxsize=100_000)
def set_name(name: str) -> str:
    """What a folder's name says besides what kind of file it holds: `valid_labels` and `val` both give `val`."""
    telling = [SPLIT_WORDS.get(word, word) for word in words(name) if word not in _PLAIN_WORDS]
    return " ".join(telling)


def split_named(name: str) -> str | None:
    """The split that a cell such as `Valid`, `train2017` or `test set` stands for, if it says nothing else."""
    match = re.fullmatch(r"(\w+)(?: \d{4})?", set_name(name))
    if not match or PurePosixPath(name).suffix.lower() in SUFFIXES:
        return None
    split = SPLIT_WORDS.get(match[1])
    return "val" if split == EVAL else split


def split_in(name: str) -> str | None:
    """The one split, or `EVAL`, that a folder or file name such as `line3_test` mentions."""
    splits = {SPLIT_WORDS[word] for word in words(name) if word in SPLIT_WORDS}
    if splits == {"test", "val"} or splits == {"test", EVAL}:
        return "test"
    return splits.pop() if len(splits) == 1 else None


def deepest_split(parts: tuple[str, ...]) -> str | None:
    """The split that the last telling part of a path mentions."""
    for part in reversed(parts):
        if split := split_in(part):
            return split
    return None
