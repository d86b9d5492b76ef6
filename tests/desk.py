"""Reviewing as a person does: a running server, a page in a browser, and files of decisions."""

import json
import shutil
import signal
import subprocess
import sys
import uuid
from pathlib import Path

from playwright.sync_api import expect

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
LOOK_MS = 400  # a little more than the page waits before a key may decide


def action(subject, field, value, author="Ann", minute=0, overrules=()):
    time = f"2027-01-02T00:{minute:02}:00.000Z"
    fields = dict(subject=subject, field=field, value=value, author=author, time=time)
    return fields | dict(id=uuid.uuid4().hex[:16], overrules=[other["id"] for other in overrules])


def drawing(view, corners, name="rust", kind="finding", author="Ann", beside=()):
    subject = uuid.uuid4().hex[:16]
    value = dict(kind=kind, view=view, name=name, corners=corners, beside=list(beside))
    return [action(subject, "drawn", value, author), action(subject, "verdict", "confirmed", author)]


def saved(actions, name="decisions.json"):
    Path(name).write_text(json.dumps({"format": 2, "actions": actions}))
    return name


class Server:
    """`insulator-yolo review`, in a process of its own."""

    def __init__(self, folder="out", *options, **popen_options):
        command = [Path(sys.executable).with_name("insulator-yolo"), "review", folder, "--no-browser", *options]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **popen_options)
        self.address = next(line for line in self.process.stdout if line.startswith("Review at")).split()[-1]

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(60) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.process.stdout.close()


class Desk:
    """A reviewer with a browser profile of their own. `faults` gathers whatever the script throws or pops up."""

    def __init__(self, browser, name="Ann", **options):
        context = browser.new_context(**{"viewport": {"width": 1366, "height": 768}} | options)
        if name:
            signing = f"localStorage.setItem('insulator-yolo reviewer', JSON.stringify({json.dumps(name)}))"
            # Asked for a file's storage before the page is parsed, Chromium sometimes gives one that is not kept.
            once_parsed = f"document.addEventListener('readystatechange', () => {signing}, {{ once: true }})"
            context.add_init_script(f"if (location.protocol !== 'about:') {once_parsed}")
        self.page = context.new_page()
        self.faults = []
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.on("dialog", self._answer)

    def _answer(self, dialog):
        if dialog.type != "beforeunload":
            self.faults.append(dialog.message)
        dialog.accept()

    def open(self, address=None, place=""):
        """Without an address, the report in `out`."""
        self.page.goto("about:blank")
        self.page.goto(f"{address or Path('out/report.html').absolute().as_uri()}#{place}")

    def look(self):
        expect(self.page.locator("section:visible image[data-loading]")).to_have_count(0, timeout=30_000)
        self.page.wait_for_timeout(LOOK_MS)

    def decide(self, key):
        self.look()
        self.page.keyboard.press(key)

    def drag(self, start, end):
        """Between two points of the open photo, in its own pixels."""
        to_screen = """([x, y]) => {
            const point = new DOMPoint(x, y).matrixTransform(document.querySelector("#photo").getScreenCTM());
            return [point.x, point.y];
        }"""
        self.page.mouse.move(*self.page.evaluate(to_screen, start))
        self.page.mouse.down()
        self.page.mouse.move(*self.page.evaluate(to_screen, end), steps=3)
        self.page.mouse.up()

    def enter(self, field, text):
        field.click()
        field.fill(text)
        field.press("Enter")

    def save(self, name="decisions.json"):
        with self.page.expect_download() as download:
            self.page.keyboard.press("s")
        download.value.save_as(name)
        return name
