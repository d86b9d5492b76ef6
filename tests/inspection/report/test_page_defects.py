"""Defects, towers and the crew sheet in a real browser."""

import random
import re
from contextlib import ExitStack
from pathlib import Path

import pytest
from desk import BROWSER, Server, action, drawing, saved
from flights import csv_rows, photo, work_orders
from playwright.sync_api import expect

from insulator_yolo import inspect, review
from insulator_yolo.inspection.store import open_store
from insulator_yolo.inspection.summary import Summary

pytestmark = pytest.mark.skipif(not BROWSER, reason="needs Chromium on the PATH")
HOSTILE = "=1+1<img src=x onerror=alert(1)>"


def summary():
    with open_store(Path("out"), create=False) as store:
        return Summary(store)


@pytest.fixture
def findings(network):
    """Two defects in each of three photos, of which two are at T1 and one at T2."""
    for i, latitude in enumerate((46.8401, 46.8399, 46.843)):
        photo(f"flight/{i}.jpg", (latitude, -91.99), size=(900, 600 + i))
    Path("towers.csv").write_text("tower,lat,lon\nT1,46.84,-91.99\nT2,46.843,-91.99")
    rows = inspect("flight", "out", towers="towers.csv").findings
    return {(row["file"][0], row["class"][0]): row["id"] for row in rows}


def confirm(*ids):
    return [action(each, "verdict", "confirmed", minute=minute) for minute, each in enumerate(ids)]


@pytest.mark.parametrize("served", [True, False])
def test_sightings_become_defects_and_a_crew_sheet(findings, new_desk, served):
    *sure, unreviewed = sorted(findings)
    review("out", saved(confirm(*map(findings.get, sure))))
    desk = new_desk()
    page = desk.page
    cards, suggestion = page.locator("#defect-cards article"), page.locator("#suggestion")
    with ExitStack() as servers:
        server = servers.enter_context(Server()) if served else None
        desk.open(server and server.address, "tab=defects")
        expect(cards).to_have_count(5)
        for answer in ("Join them", "Not the same"):
            desk.look()
            suggestion.get_by_role("button", name=answer).click()
        expect(suggestion).to_be_empty()
        expect(cards).to_have_count(4)

        page.get_by_role("button", name="Split off").first.click()
        expect(cards).to_have_count(5)
        expect(suggestion).to_be_empty()
        for card in cards.filter(has_text="pollution").all():
            card.get_by_label("Tick to join").check()
        page.locator("#join").click()
        joined = cards.filter(has_text="2 sightings")
        other = joined.locator(".row .picture").last.get_attribute("title")
        joined.get_by_role("button", name="Make best").click()
        joined.get_by_label("Severity").select_option("critical")
        desk.enter(joined.get_by_label("Place"), "middle phase")
        desk.enter(joined.get_by_label("Note for the crew"), HOSTILE)
        cards.first.get_by_role("button", name="Dismissed").click()
        cards.last.get_by_role("button", name="Repaired").click()
        page.keyboard.press("u")

        page.locator("#defects form").get_by_label("Show").select_option("repaired")
        expect(cards).to_have_count(0)
        page.get_by_role("button", name="Crew sheet").click()
        expect(page.locator(".sheet h2")).to_have_text(["T1", "T2"])
        expect(page.locator(".job .severity b")).to_have_text(["critical", "not rated", "not rated"])
        expect(page.locator(".sheet").first).to_contain_text("46.840000, -91.990000 (listed tower)")
        expect(page.locator(".job").first).to_contain_text(f"pollution-flashover, middle phase{HOSTILE}")
        desk.look()
        expect(page.locator(".job image")).to_have_count(6)
        assert len(re.findall(rb"/Type /Page\b", page.pdf())) == 2
        if served:
            expect(page.locator("#saving")).to_have_text("All saved")
            server.stop()
        else:
            review("out", desk.save())

    orders = [[row[name] for name in ("Tower", "Severity", "Place", "Note", "Sightings")] for row in work_orders()]
    unrated = ["not rated", None, None, 1]
    assert orders == [["T1", "critical", "middle phase", HOSTILE, 2], ["T1", *unrated], ["T2", *unrated]]
    assert work_orders()[0]["Photo"] == other
    assert work_orders()[0]["Id"] == findings["0", "p"]  # which was confirmed first
    assert [row["id"] for row in csv_rows() if not row["defect"]] == [findings[unreviewed]]


def test_next_year_a_person_renames_moves_and_checks_what_was_open(findings, new_desk):
    review("out", saved(confirm(findings["0", "b"], findings["2", "b"])))
    Path("out").rename("old")
    photo("newer/a.jpg", (46.8401, -91.99), shapes=(), size=(96, 96))
    inspect("newer", "out", previous="old")
    desk = new_desk()
    page = desk.page
    desk.open()
    expect(page.locator("#towers .badge")).to_have_text(["findings", "findings"])
    for name in ("T2", HOSTILE):  # the first is taken
        page.get_by_label("Rename T1").click()
        desk.enter(page.locator("#renaming input"), name)
    page.get_by_role("button", name="2 earlier defects to check").click()
    expect(page.locator("#defect-cards h3")).to_have_text([HOSTILE, "T2"])
    flown, unflown = page.locator("#defect-cards article").all()
    expect(unflown).to_contain_text("This flight has no photo of its tower")
    desk.look()
    expect(flown.locator("image")).to_have_count(3)  # its old pictures, and the new photo
    flown.get_by_role("button", name="Repaired").click()

    flown.get_by_title("a.jpg").click()
    page.get_by_label("Move the photo to").select_option(label="T2")
    expect(page.locator("#photo-name")).to_have_text("T2 · a.jpg")
    page.keyboard.press("Escape")
    unchecked = page.locator("#defect-cards article")
    expect(unchecked.get_by_title("a.jpg")).to_be_visible()
    unchecked.get_by_role("button", name="Still there").click()

    towers = review("out", desk.save()).towers
    assert [(row["tower"], row["status"], row["photos"]) for row in towers] == [
        ("T2", "findings", 1),
        (HOSTILE, "no-photo", 0),
    ]
    assert [(row["Id"], row["State"]) for row in work_orders()] == [(findings["2", "b"], "open")]


def test_the_page_and_the_package_make_the_same_defects_of_any_log_and_ten_are_enough_to_learn(findings, new_desk):
    first = summary().views[0].id
    drawn = [drawing(first, [20 * x, y, 20 * x + 9, y + 9 + x]) for x in range(30) for y in (0, 500)]
    review("out", saved([each for pair in drawn[:9] for each in pair]))
    desk = new_desk()
    desk.open()
    expect(desk.page.locator("#counts")).to_contain_text("9 open defects")
    expect(desk.page.locator("#learn")).to_be_hidden()
    Path("out").rename("old")
    inspect("flight", "out", previous="old", severities="a,b")

    rng = random.Random(0)
    ids = [*findings.values(), *(pair[0]["subject"] for pair in drawn)]
    values = dict(defect=ids[::3], severity=["a", "b", "c", ""], place=["x", "y", ""], crew_note=["n", "m", ""])
    values |= dict(state=["open", "repaired", "dismissed"], note=["o"], best=[True], verdict=["confirmed", "rejected"])
    actions = [each for pair in drawn[9:] for each in pair]
    for _ in range(400):
        field = rng.choice(list(values))
        value = rng.choice([*values[field], None])
        actions.append(action(rng.choice(ids), field, value, rng.choice(["Ann", "Bob"]), rng.randrange(1, 9)))
    review("out", saved(actions))

    expected = {}
    for defect in summary().defects:
        expected[defect.id] = [[each.finding.id for each in defect.sightings], len(defect.carried), *defect[3:]]
    assert {tuple(facts[-2:]) for facts in expected.values()} == {(False, False), (False, True), (True, True)}
    script = """async () => Object.fromEntries((await import("desk/defects.js")).allDefects().map((d) => [d.id, [
        d.sightings.map((each) => each.ids[0]), d.carried.length,
        d.kind, d.severity, d.place, d.note, d.state, d.isDisputed, d.isChecked,
    ]]))"""
    desk.open()
    assert desk.page.evaluate(script) == expected
    expect(desk.page.locator("#learn")).to_contain_text("insulator-yolo learn DIR --out our-line.pt")
    expect(desk.page.locator("#learn")).to_be_visible()
