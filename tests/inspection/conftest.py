from pathlib import Path

import pytest
from flights import ColourNetwork, photo


@pytest.fixture
def network(monkeypatch):
    """Stands in for any model. `insulator-n.pt` in the working folder is what gets hashed."""
    Path("insulator-n.pt").write_bytes(b"paint")
    painted = ColourNetwork()
    monkeypatch.setattr("insulator_yolo.inspection.search.detection.open_network", lambda *_: painted)
    return painted


@pytest.fixture
def flight(network):
    """Two defective photos of T1, a photo of T2 with no insulator, and none of T3."""
    photo("flight/100MEDIA/DJI_0001.JPG", (46.8401, -91.99))
    photo("flight/101MEDIA/DJI_0001.JPG", (46.8399, -91.99), size=(1800, 1199))
    photo("flight/101MEDIA/DJI_0002.JPG", (46.843, -91.99), shapes=())
    Path("towers.csv").write_text("tower,latitude,longitude\nT1,46.84,-91.99\nT2,46.843,-91.99\nT3,46.846,-91.99\n")
    return Path("flight")
