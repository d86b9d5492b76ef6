"""Files that ship with the package."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def shipped_file(name: str) -> Path | None:
    """The model or data file with this bare name, or None if we ship no such file."""
    if Path(name).name != name:
        return None
    # An editable install leaves the folders beside the package, and a wheel puts them inside it.
    root = PACKAGE if (PACKAGE / "model_yamls").is_dir() else PACKAGE.parent
    files = (folder / name for folder in (root / "model_yamls", root / "data_yamls", PACKAGE / "weights"))
    return next((file for file in files if file.is_file()), None)


def user_or_shipped(name: str | Path) -> Path:
    """The user's own file of this name if there is one, else ours."""
    return Path(name) if Path(name).exists() else shipped_file(str(name)) or Path(name)
