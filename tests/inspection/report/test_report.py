import shutil
from pathlib import Path

import pytest
from flights import csv_rows
from helpers import cli
from playwright.sync_api import expect, sync_playwright

from insulator_yolo import inspect

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
HOSTILE = "=1+1<img src=x onerror=alert(1)>"


@pytest.mark.skipif(not BROWSER, reason="needs Chromium on the PATH")
def test_a_person_filters_reviews_saves_and_reloads_offline(flight):
    (flight / "100MEDIA").rename(flight / HOSTILE)
    Path("towers.csv").write_text(
        Path("towers.csv").read_text().replace("T1", HOSTILE + "</script>").replace("T3", "<i>")
    )
    inspect(flight, "out", towers="towers.csv")
    assert {row["tower"] for row in csv_rows()} == {f"'{HOSTILE}</script>"}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        page, requests, faults = browser.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog))
        page.goto(Path("out/report.html").absolute().as_uri())
        cards, badges = page.locator("#cards article"), page.locator("#cards .badge")
        expect(page.locator("#towers td a")).to_have_text([HOSTILE + "</script>", "T2", "<i>"])
        expect(page.locator("#towers .badge")).to_have_text(["findings", "incomplete", "no-photo"])
        expect(page.locator("#towers .reason")).to_have_text(["no sure string: 101MEDIA/DJI_0002.JPG"])
        expect(page.locator("#gaps")).to_contain_text("<i>")
        expect(cards).to_have_count(4)

        page.get_by_label("Class").select_option("broken")
        expect(cards).to_have_count(2)
        cards.first.focus()
        page.keyboard.type("cr")
        expect(badges).to_have_text(["confirmed", "rejected"])
        expect(cards.first.locator(".close img")).to_have_js_property("naturalWidth", 400)
        with page.expect_download() as download:
            page.keyboard.press("s")
        download.value.save_as("decisions.json")
        page.reload()
        page.get_by_label("Class").select_option("")
        decided = ["confirmed", "rejected", "unreviewed", "unreviewed"]
        expect(badges).to_have_text(decided)

        assert cli("review", "out", "decisions.json").exit_code == 0
        assert sorted(row["review"] for row in csv_rows()) == decided
        elsewhere = browser.new_page(viewport={"width": 360, "height": 700})  # with no decisions in its storage
        elsewhere.goto(page.url)
        expect(elsewhere.locator("#cards .badge")).to_have_text(decided)
        assert elsewhere.evaluate("document.documentElement.scrollWidth") == 360
        browser.close()
    assert not faults
    assert {url.split(":")[0] for url in requests} == {"file"}
