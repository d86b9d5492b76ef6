"""What our data YAMLs run when their dataset is missing."""

import zipfile
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory

from torch.hub import download_url_to_file

from insulator_yolo.datasets.prepare import prepare
from insulator_yolo.datasets.prepared import show_prepared
from insulator_yolo.errors import InputError
from insulator_yolo.files.shipped import shipped_file


def download(data: dict, split: str | None = None) -> None:
    """Fetch a data YAML's zip and prepare it. A failure leaves nothing behind.

    Args:
        data: The YAML's keys. The zip is at its `url`, and the dataset goes to its `path`.
        split: The name of a split file that we ship.

    Raises:
        InputError: If the zip cannot be fetched or prepared. The message says how to do both by hand.
    """
    out = Path(data["path"])
    names = list(data["names"].values())
    split_file = shipped_file(split) if split else None
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".download-", dir=out.parent) as folder:
        file = Path(folder, f"{out.name}.zip")
        try:
            download_url_to_file(data["url"], str(file))
            _require_zip(file)
            result = prepare(file, out, split_file, names=names)
        except (OSError, HTTPException, InputError) as error:
            classes = ",".join(names)
            command = f'insulator-yolo prepare {file.name} --out "{out}" --names {classes}'
            if split_file:
                command += f' --split "{split_file}"'
            raise InputError(
                f"{data['url']} could not be downloaded and prepared: {error}. "
                f"Open that address in a browser, save the file as {file.name}, and run: {command}"
            ) from error
    show_prepared(result)


def _require_zip(file: Path) -> None:
    with file.open("rb") as stream:
        start = stream.read(2)
    if not start:
        raise InputError("the server's answer was empty")
    if start != b"PK":
        raise InputError("the server's answer is not a zip archive")
    if not zipfile.is_zipfile(file):
        size = file.stat().st_size
        raise InputError(f"the download was cut short after {size:,} bytes")
