import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from insulator_yolo import InputError
from insulator_yolo.files import archive


def test_a_zip_needs_room_for_its_files_and_for_their_copies(monkeypatch):
    with zipfile.ZipFile("set.zip", "w") as file:
        file.writestr("a.jpg", bytes(1000))
    disk = SimpleNamespace(free=1999)
    monkeypatch.setattr(archive.shutil, "disk_usage", lambda _: disk)
    with pytest.raises(InputError, match="is free"):
        archive.unpack(Path("set.zip"), Path("out"))
    assert not Path("out").exists()
    disk.free = 2000
    archive.unpack(Path("set.zip"), Path("out"))
    assert Path("out/a.jpg").stat().st_size == 1000
