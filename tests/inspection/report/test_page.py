"""The review page in a real browser, both served and opened from its folder."""

import json
import random
import resource
from contextlib import ExitStack
from pathlib import Path

import pytest
from desk import BROWSER, Server, action, saved
from flights import DEFECTIVE, STRING, corners, csv_rows, paint, photo
from PIL import Image
from playwright.sync_api import expect
from pycocotools.coco import COCO

from insulator_yolo import inspect, review
from insulator_yolo.inspection.decisions.log import Log
from insulator_yolo.inspection.records import Action

pytestmark = pytest.mark.skipif(not BROWSER, reason="needs Chromium on the PATH")
HOSTILE = "=1+1<img src=x onerror=alert(1)>"


@pytest.fixture
def inspected(flight):
    photo(flight / "102MEDIA/healthy.JPG", (46.8402, -91.99), [(STRING, (900, 500, 1020, 1000))])
    return inspect(flight, "out", towers="towers.csv")


@pytest.mark.parametrize("served", [True, False])
def test_a_whole_review_reaches_the_page_and_every_output(inspected, new_desk, served):
    desk = new_desk(name="")
    page = desk.page
    with ExitStack() as servers:
        server = servers.enter_context(Server()) if served else None
        desk.open(server and server.address)
        page.get_by_role("button", name="to look over").click()
        expect(page.locator(".tile .caption")).to_have_text(["0.80", "0.80", ""])
        assert all(box["height"] > 3 * box["width"] for box in (t.bounding_box() for t in page.locator(".tile").all()))
        desk.decide("Space")
        page.get_by_label("Your name,").fill(HOSTILE)
        page.keyboard.press("Enter")
        expect(page.locator(".tile .caption")).to_have_text(["101MEDIA/DJI_0002.JPG"])  # T2's, with no string
        page.keyboard.press("k")
        expect(page.locator("#seen")).to_contain_text("3 of 3 seen")

        page.locator(".tile .picture").last.click()
        expect(page.locator("#photo-source")).to_have_text("The original, 1800 × 1200 px")  # noqa: RUF001
        page.keyboard.type("md")
        expect(page.locator("#missed")).to_have_attribute("aria-pressed", "true")
        desk.drag((910, 700), (1010, 760))
        expect(page.locator("#missed")).to_have_attribute("aria-pressed", "false")
        desk.drag((960, 730), (960, 830))
        desk.drag((1010, 860), (1000, 880))
        desk.enter(page.locator("#selection").get_by_label("Class"), "<b>rust")
        desk.enter(page.locator("#selection").get_by_label("Note"), HOSTILE)
        page.keyboard.press("Escape")

        page.get_by_role("button", name="Findings").click()
        for card, name in ((1, "nest"), (2, "slip")):
            desk.enter(page.locator("article").nth(card).get_by_label("Class"), name)
        page.keyboard.type("uuy")
        names = ["<b>rust", "nest", "broken", "pollution-flashover", "pollution-flashover"]
        expect(page.locator("article .name")).to_have_text(names)

        if served:
            expect(page.locator("#saving")).to_have_text("All saved")
            server.kill()
            server = servers.enter_context(Server())
        else:
            review("out", desk.save())
        colleague = new_desk("Bob")
        colleague.open(server and server.address, "tab=findings")
        expect(colleague.page.locator("article .name")).to_have_text(names)
        expect(colleague.page.locator("article").first).to_contain_text(f"added by {HOSTILE} confirmed")
        colleague.page.get_by_role("button", name="Overview").click()
        expect(colleague.page.locator("#towers .seen")).to_have_text(["100%", "0%"])

    rows = {row["class"]: row for row in csv_rows()}
    assert sorted(rows) == sorted(set(names))
    drawn = rows["<b>rust"]
    assert corners(drawn) == pytest.approx([910, 800, 1000, 880], abs=2)
    assert (drawn["review"], drawn["added_by"], drawn["string"]) == ("confirmed", f"'{HOSTILE}", "1")
    assert (drawn["note"], rows["nest"]["review"]) == (f"'{HOSTILE}: {HOSTILE}", "confirmed")
    points = [point["properties"] for point in json.loads(Path("out/findings.geojson").read_text())["features"]]
    assert [point["class"] for point in points if point["added_by"] == HOSTILE] == ["<b>rust"]
    coco = COCO("out/detections.json")
    confirmed = [box for box in coco.anns.values() if box.get("review") == "confirmed"]
    kinds = [(coco.cats[box["category_id"]]["name"], box.get("added_by")) for box in confirmed]
    assert kinds == [("nest", None), ("<b>rust", HOSTILE)]


def test_no_slip_of_the_finger_decides_an_unseen_finding_on_any_layout(inspected, new_desk):
    desk = new_desk(viewport={"width": 700, "height": 700})
    page = desk.page
    desk.open(place="tab=findings")
    badges = page.locator("article .badge")

    def press(*events):
        desk.look()
        page.evaluate("events => events.forEach(each => dispatchEvent(new KeyboardEvent('keydown', each)))", events)

    press({"key": "c", "code": "KeyC"}, {"key": "c", "code": "KeyC"})  # doubled
    press({"key": "c", "code": "KeyC", "repeat": True})  # held
    page.locator("#list").evaluate("list => list.scrollTo(0, 9999)")
    press({"key": "c", "code": "KeyC"})  # scrolled out of sight
    expect(badges).to_have_text(["confirmed", "unreviewed", "unreviewed", "unreviewed"])
    press({"key": "к", "code": "KeyR"})  # Russian
    press({"key": "c", "code": "KeyI"})  # Dvorak
    expect(badges).to_have_text(["confirmed", "rejected", "confirmed", "unreviewed"])

    page.get_by_role("button", name="Strings").click()
    press({"key": " ", "code": "Space"}, {"key": " ", "code": "Space"})
    expect(page.locator("#seen")).to_contain_text("T2 0 of 1 seen")


def test_a_colleagues_decision_is_disputed_and_settled_but_never_undone(inspected, new_desk):
    finding = inspected.findings[0]["id"]
    review("out", saved([action(finding, "verdict", "confirmed", "Bob")]))
    desk = new_desk()
    desk.open(place=f"tab=findings&finding={finding}")
    card = desk.page.locator("article").first
    desk.page.keyboard.press("u")
    expect(card.locator(".badge")).to_have_text("confirmed")
    desk.decide("r")
    expect(card.locator(".badge")).to_have_text("disputed")
    expect(card.locator(".words p")).to_contain_text(["Bob confirmed", "Ann rejected"])
    card.get_by_role("button", name="Settle as rejected").click()
    assert review("out", desk.save()).findings[0]["review"] == "rejected"

    desk.page.reload()
    for state in ("disputed", "confirmed"):
        desk.page.keyboard.press("Control+z")
        expect(card.locator(".badge")).to_have_text(state)
    assert review("out", desk.save()).findings[0]["reviewers"] == "Bob: confirmed"


def test_a_decision_that_could_not_be_saved_says_so_and_is_kept_for_the_next_try(inspected, new_desk):
    desk = new_desk()
    alarm = desk.page.locator("#alarm")
    with Server() as server:
        desk.open(server.address, "tab=findings")
        desk.look()
        if hasattr(resource, "prlimit"):  # no file may grow, as on a full disk
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
            desk.decide("c")
            expect(alarm).to_contain_text("were not saved")
            expect(alarm).to_contain_text("free space")
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        else:
            desk.decide("c")
        expect(desk.page.locator("#saving")).to_have_text("All saved")
    desk.decide("r")
    expect(alarm).to_contain_text("were not saved. The server does not answer")

    Path("flight").rename("moved")
    with Server() as server:
        desk.open(server.address, "tab=findings")
        expect(desk.page.locator("article .badge")).to_contain_text(["confirmed", "rejected"])
        expect(desk.page.locator("#saving")).to_have_text("All saved")
        desk.page.keyboard.press("o")
        expect(desk.page.locator("#photo-source")).to_contain_text("--flight FOLDER")
        expect(desk.page.locator("#photo image")).to_have_count(4)  # the reduced photo, its string and its findings
        server.stop()
    assert sorted(row["review"] for row in csv_rows()) == ["confirmed", "rejected", "unreviewed", "unreviewed"]


def test_decisions_that_are_not_applied_yet_follow_their_findings_into_a_new_run(inspected, network, new_desk):
    desk = new_desk()
    desk.open(place="tab=findings")
    desk.decide("c")
    # What the page of format 2 left in the browser.
    old = {inspected.findings[1]["id"]: {"verdict": "rejected", "time": "2027-01-01T00:00:00.000Z"}}
    store_id = desk.page.evaluate("JSON.parse(document.querySelector('#data').text).store")
    desk.page.evaluate(
        "([key, old]) => localStorage.setItem(key, old)", [f"insulator-yolo {store_id}", json.dumps(old)]
    )

    network.side = 352
    Path("insulator-n.pt").write_bytes(b"retrained")
    assert inspect("flight", "out").findings[0]["id"] != inspected.findings[0]["id"]
    desk.page.reload()
    decided = ["confirmed", "unreviewed", "rejected", "unreviewed"]
    expect(desk.page.locator("article .badge")).to_have_text(decided)
    assert sorted(row["review"] for row in review("out", desk.save()).findings) == sorted(decided)


def test_the_overview_leads_to_lists_that_outlast_a_reload_and_names_stay_text(flight, new_desk):
    (flight / "100MEDIA").rename(flight / HOSTILE)
    towers = Path("towers.csv")
    towers.write_text(towers.read_text().replace("T1", HOSTILE + "</script>").replace("T3", "<i>"))
    inspect(flight, "out", towers=towers)
    desk = new_desk(viewport={"width": 360, "height": 700}, color_scheme="dark")
    page, requests = desk.page, []
    page.on("request", lambda request: requests.append(request.url))
    desk.open()
    expect(page.locator("#towers .name")).to_have_text([HOSTILE + "</script>", "T2", "<i>"])
    expect(page.locator("#towers .badge")).to_have_text(["findings", "incomplete", "no-photo"])
    expect(page.locator("#towers .reason")).to_have_text(
        ["too little contrast, with no sure string: 101MEDIA/DJI_0002.JPG"]
    )
    expect(page.locator("#gaps")).to_contain_text("<i>")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 30)")
    expect(page.locator("#map .scale")).to_have_text("500 m")
    page.locator("#map").get_by_label("Zoom in").click(click_count=2)
    expect(page.locator("#map .scale")).to_have_text("200 m")

    page.get_by_role("button", name="4 sightings to review").click()
    page.locator("#findings form").get_by_label("Class").select_option("broken")
    desk.decide("r")
    page.reload()
    expect(page.locator("#findings [name=kind]")).to_have_value("broken")
    expect(page.locator("article .badge")).to_have_text(["unreviewed"])

    page.get_by_role("button", name="Strings").click()
    for i in range(2):
        page.get_by_label("Not a string").nth(i).click()
    expect(page.locator(".tile.false")).to_have_count(2)
    page.keyboard.press("j")
    page.reload()
    expect(page.locator("#seen b")).to_have_text("T2")
    page.locator(".tile .picture").click()
    page.reload()
    expect(page.locator("#photo-name")).to_have_text("T2 · 101MEDIA/DJI_0002.JPG")
    for tab in ("Findings", "Strings", "Overview"):
        page.get_by_role("button", name=tab, exact=True).click()
        assert page.locator("body, section:visible").evaluate_all("all => all.map(e => e.scrollWidth)") == [360, 360]
    assert {url.split(":")[0] for url in requests} <= {"file", "data"}


@pytest.mark.parametrize("served", [True, False])
def test_a_sideways_photo_is_shown_as_it_was_inspected(network, new_desk, served):
    exif = Image.Exif()
    exif[0x0112] = 6
    photo("flight/#1 50%.jpg", shapes=paint((900, 600), DEFECTIVE).rotate(90, expand=True), exif=exif)
    inspect("flight", "out")
    desk = new_desk()
    with ExitStack() as servers:
        desk.open(servers.enter_context(Server()).address if served else None, "tab=findings")
        desk.page.keyboard.press("o")
        expect(desk.page.locator("#photo-source")).to_contain_text("The original")
        desk.page.locator("#photo .selected").screenshot(path="box.png")
    picture = Image.open("box.png").convert("RGB")
    assert picture.getpixel((picture.width // 2, picture.height // 2)) == pytest.approx(DEFECTIVE[1][0], abs=20)


def test_the_page_and_the_package_read_any_log_alike(network, new_desk):
    inspect(photo("a.jpg", size=(96, 96), shapes=()), "out")
    rng = random.Random(0)
    actions = []
    for subject in map(str, range(300)):
        said = []
        for _ in range(rng.randrange(7)):
            field, values = rng.choice([("verdict", ["confirmed", "rejected"])] * 3 + [("class", ["a", "b"])])
            overrules = rng.sample(said, min(rng.choice([0, 0, 1]), len(said)))
            author = rng.choice(["", "Ann", "Bob", "Cy"])
            said.append(action(subject, field, rng.choice([*values, None]), author, rng.randrange(4), overrules))
        actions += said
    log = Log([Action(**each) for each in actions])
    expected = [[log.review([s]), [word.id for word in log.standing([s], "verdict")]] for s in map(str, range(300))]
    assert {review for review, _ in expected} == {"confirmed", "rejected", "disputed", "unreviewed"}

    rng.shuffle(actions)
    desk = new_desk()
    desk.open()
    script = """async (actions) => {
        const log = new (await import("desk/log.js")).Log();
        for (const action of actions) log.add(action);
        const subjects = Array.from({ length: 300 }, (_, i) => ({ ids: [String(i)] }));
        return subjects.map((each) => [log.review(each), log.standing(each, "verdict").map((word) => word.id)]);
    }"""
    assert desk.page.evaluate(script, actions) == expected
