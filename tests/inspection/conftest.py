from pathlib import Path

import pytest
from desk import BROWSER, Desk
from flights import ColourNetwork, photo
from playwright.sync_api import expect, sync_playwright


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


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture
def new_desk(browser):
    desks = []

    def make(name="Ann", **options):
        desks.append(Desk(browser, name, **options))
        return desks[-1]

    yield make
    for desk in desks:
        desk.page.context.close()
        assert not desk.faults
