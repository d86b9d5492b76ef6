"""What our data YAMLs run when their dataset is missing."""

from pathlib import Path
from tempfile import TemporaryDirectory

from torch.hub import download_url_to_file

from insulator_yolo.datasets.prepare import prepare
from insulator_yolo.errors import InputError
from insulator_yolo.shipped import shipped_file
from insulator_yolo.tables import show_prepared


def download(data: dict, split: str | None = None) -> None:
    """Fetch the zip at the YAML's `url`, and prepare it into its `path`. `split` names a split file that we ship."""
    out = Path(data["path"])
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".download-", dir=out.parent) as folder:
        file = Path(folder, f"{out.name}.zip")
        try:
            download_url_to_file(data["url"], str(file))
        except OSError as error:
            raise InputError(
                f"{data['url']} could not be downloaded: {error}. Fetch it another way, then run: insulator-yolo "
                f"prepare {file.name} --out {out}" + (f" --split {shipped_file(split)}" if split else "")
            ) from error
        result = prepare(file, out, split and shipped_file(split), names=list(data["names"].values()))
    show_prepared(result)
