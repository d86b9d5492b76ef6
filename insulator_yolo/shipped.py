"""Files that ship with the package."""

from pathlib import Path

PACKAGE = Path(__file__).parent


def shipped_file(name: str) -> Path | None:
    """The model or data file with this bare name, or None if we ship no such file."""
    if Path(name).name != name:
        return None
    # An editable install leaves the folders beside the package, and a wheel puts them inside it.
    root = PACKAGE if (PACKAGE / "model_yamls").is_dir() else PACKAGE.parent
    files = (root / folder / name for folder in ("model_yamls", "data_yamls"))
    return next((file for file in files if file.is_file()), None)
