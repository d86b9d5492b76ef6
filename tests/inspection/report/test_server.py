"""The review server answers only its own page, and shares the folder with other commands."""

import json
import time
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from desk import Server, action, saved
from flights import csv_rows, photo
from helpers import cli

from insulator_yolo import inspect, review
from insulator_yolo.inspection.report.labels import reviewed_photos
from insulator_yolo.inspection.store import open_store


def ask(server, path, body=None, **headers):
    """The status and content. A path that does not start with a slash follows the token."""
    address = urlsplit(server.address)
    connection = HTTPConnection(address.netloc, timeout=60)
    target = path if path.startswith("/") else address.path + path
    connection.request("GET" if body is None else "POST", target, body, headers)
    response = connection.getresponse()
    return response.status, response.read()


def as_body(*actions):
    return json.dumps({"format": 2, "actions": actions})


def test_it_refuses_all_but_its_own_page_and_its_own_pictures(network):
    original = photo("flight/a.jpg", size=(900, 600)).read_bytes()
    finding = inspect("flight", "out").findings[0]["id"]
    with open_store(Path("out"), create=False) as store:
        view = next(store.results()).view(None)
    confirming = action(finding, "verdict", "confirmed")
    with Server() as server:
        listening = [each.laddr.ip for each in psutil.Process(server.process.pid).net_connections()]
        assert listening == ["127.0.0.1"]
        assert ask(server, f"photos/{view}.jpg") == (200, original)
        assert ask(server, f"report-pictures/{finding}.jpg")[0] == 200

        foreign = [ask(server, path) for path in ("/", "/wrong/", "/%FF/", f"/photos/{view}.jpg")]
        foreign.append(ask(server, "", Host="another.test"))
        foreign += [
            ask(server, "actions", as_body(confirming), Origin=name) for name in ("null", "http://another.test")
        ]
        assert {status for status, _ in foreign} == {403}
        others = ("inspection.sqlite", "../towers.csv", "photos/..%2Fa.jpg", "photos/a.jpg", f"photos/{finding}.jpg")
        assert {ask(server, path)[0] for path in others} == {404}
        photo("flight/a.jpg", size=(900, 600), shapes=())
        assert ask(server, f"photos/{view}.jpg")[0] == 404

        unknown = action("0" * 16, "verdict", "confirmed")
        misplaced = action(view, "class", "rust")
        for body in ("", b"\xff", "[" * 9999, as_body(confirming, unknown), as_body(confirming, misplaced)):
            assert ask(server, "actions", body)[0] == 400
        assert ask(server, "actions", " " * 2_000_001) == (413, b"A request may have 2000000 bytes at most")
        assert ask(server, "actions?after=-1")[0] == 400
        assert json.loads(ask(server, "actions")[1])["actions"] == []

        port = urlsplit(server.address).port
        result = cli("review", "out", "--port", port)
        assert (result.exit_code, f"--port {port} cannot be used" in result.stderr) == (2, True)


def test_the_outputs_follow_by_themselves_and_other_commands_work_meanwhile(network):
    photo("flight/a.jpg", size=(900, 600))
    first, second = (row["id"] for row in inspect("flight", "out").findings)
    with Server() as server:
        with open_store(Path("out"), create=False):  # as a running `inspect` holds it
            body = as_body(action(first, "verdict", "confirmed"))
            assert [ask(server, "actions", body)[0] for _ in range(2)] == [204, 204]
            assert len(reviewed_photos("out")[0].defects) == 1
        deadline = time.monotonic() + 60
        while csv_rows()[0]["review"] != "confirmed":
            assert time.monotonic() < deadline
            time.sleep(0.1)

        from_file = action(second, "verdict", "rejected", "Bob")
        review("out", saved([from_file]))
        assert json.loads(ask(server, "actions?after=1")[1])["actions"] == [from_file]
        assert [row["review"] for row in inspect("flight", "out").findings] == ["confirmed", "rejected"]
        server.stop()
