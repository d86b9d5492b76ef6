"""What the names of files and folders say: which picture, which set, and which split."""

import re
import string
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePath, PurePosixPath

from insulator_yolo.files.pictures import is_picture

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
_ANY_SPLIT_WORD = "|".join(SPLIT_WORDS)
_RUN_TOGETHER = re.compile(rf"(voc|{_ANY_SPLIT_WORD})(set|data|dataset|images|labels|train|trainval|val|test)")
_FULL_WIDTH = 0xFEE0  # from a letter or digit to its wide form, which Chinese and Japanese keyboards type
_PLAIN_CHARACTERS = {ord(plain) + _FULL_WIDTH: plain for plain in string.ascii_letters + string.digits}
_PLAIN_CHARACTERS[ord("\N{NO-BREAK SPACE}")] = " "


def fold(name: str) -> str:
    """Remove from a name the differences that file systems and typists add.

    Args:
        name: The name of a file, class or column.

    Returns:
        The name stripped and in lower case, with accents composed and wide letters made plain.
    """
    composed = unicodedata.normalize("NFC", name)
    plain = composed.translate(_PLAIN_CHARACTERS)
    return plain.strip().casefold()


def written_path(text: str) -> PurePosixPath:
    """Read a path that was written into a file, on any system.

    Args:
        text: The path, with either kind of slash.

    Returns:
        The path, which need not exist here.
    """
    return PurePosixPath(text.strip().replace("\\", "/"))


def picture_stem(path: PurePath) -> str:
    """Get the name by which a picture is looked up.

    Args:
        path: The picture's path, with or without its extension.

    Returns:
        Its folded name without the extension.
    """
    return fold(path.stem if is_picture(path) else path.name)


def before_uploads(stem: str) -> Iterator[str]:
    """Undo the prefixes that Label Studio adds, one for each time that a picture was uploaded.

    Args:
        stem: A picture's folded name.

    Yields:
        The name with one more prefix removed each time. Nothing if it has none.
    """
    while UPLOAD_PREFIX.match(stem):
        stem = UPLOAD_PREFIX.sub("", stem)
        yield stem


@lru_cache(maxsize=100_000)
def words(name: str) -> tuple[str, ...]:
    """Split a name into its words and numbers.

    Args:
        name: The name of a file or folder, such as `TestImages_2`.

    Returns:
        Its folded parts, such as `test`, `images` and `2`.
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    spaced = re.sub(r"(hold|held)[ _-]out", r"\1out", fold(spaced))
    found: list[str] = []
    for word in re.findall(r"\d+|[^\W\d_]+", spaced):
        halves = _RUN_TOGETHER.fullmatch(word)
        if halves and word not in SPLIT_WORDS:
            found += halves.groups()
        else:
            found.append(word)
    return tuple(found)


@lru_cache(maxsize=100_000)
def set_name(name: str) -> str:
    """Find what a folder's name says besides what kind of file it holds.

    Args:
        name: The folder's name.

    Returns:
        Its telling words, which may be none. `valid_labels` and `val` both give `val`.
    """
    telling = []
    for word in words(name):
        if word not in _PLAIN_WORDS:
            telling.append(SPLIT_WORDS.get(word, word))
    return " ".join(telling)


def split_named(name: str) -> str | None:
    """Read a cell that stands for a split.

    Args:
        name: Text such as `Valid`, `train2017` or `test set`.

    Returns:
        `train`, `val` or `test`, or None if the text names no split or says anything else too.
    """
    word_and_year = re.fullmatch(r"(\w+)(?: \d{4})?", set_name(name))
    if not word_and_year or is_picture(PurePosixPath(name)):
        return None
    split = SPLIT_WORDS.get(word_and_year[1])
    return "val" if split == EVAL else split


def split_in(name: str) -> str | None:
    """Find the split that a name mentions among other words.

    Args:
        name: The name of a file or folder, such as `line3_test`.

    Returns:
        The split or `EVAL`, or None if it mentions none or several.
    """
    splits = {SPLIT_WORDS[word] for word in words(name) if word in SPLIT_WORDS}
    if splits in ({"test", "val"}, {"test", EVAL}):
        return "test"
    if len(splits) == 1:
        return splits.pop()
    return None


def deepest_split(parts: tuple[str, ...]) -> str | None:
    """Find the split that a path mentions.

    Args:
        parts: The path's folders.

    Returns:
        The split or `EVAL` of the last folder that mentions one, or None.
    """
    for part in reversed(parts):
        if split := split_in(part):
            return split
    return None
