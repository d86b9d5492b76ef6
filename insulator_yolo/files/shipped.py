"""Files that ship with the package."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def shipped_file(name: str) -> Path | None:
    """Find one of our model YAMLs, data YAMLs, split files or weights.

    Args:
        name: A bare file name, such as `insulator-n.pt`.

    Returns:
        Its path, or None if we ship no such file or the name has a folder.
    """
    if Path(name).name != name:
        return None
    # An editable install leaves the folders beside the package, and a wheel puts them inside it.
    is_wheel = (PACKAGE / "model_yamls").is_dir()
    root = PACKAGE if is_wheel else PACKAGE.parent
    for folder in root / "model_yamls", root / "data_yamls", PACKAGE / "weights":
        file = folder / name
        if file.is_file():
            return file
    return None


def user_or_shipped(name: str | Path) -> Path:
    """Find a file that may be the user's or ours.

    Args:
        name: A path, or the bare name of a file that we ship.

    Returns:
        The user's own file if there is one, else ours, else the path as it was given.
    """
    path = Path(name)
    if path.exists():
        return path
    return shipped_file(str(name)) or path
