"""Serving the report to a browser on this computer, and storing each decision as it is made."""

import secrets
import socket
import threading
import webbrowser
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route

from insulator_yolo.errors import InputError
from insulator_yolo.inspection.decisions.reading import parse_actions, with_known_subjects
from insulator_yolo.inspection.records import CONFIRMED, DISPUTED
from insulator_yolo.inspection.report.originals import HOW_TO_POINT, as_plain_jpeg, find_original, point_at
from insulator_yolo.inspection.report.outputs import LockedOutputs, write_outputs
from insulator_yolo.inspection.report.work_orders import severity_settings, suggestions
from insulator_yolo.inspection.store import PICTURES, REPORT, open_inspected
from insulator_yolo.inspection.summary import Summary

LOOPBACK = "127.0.0.1"
USUAL_PORTS = range(20000, 30000)
MAX_REQUEST_BYTES = 2_000_000
MAX_CURSOR_DIGITS = 12

# In seconds.
QUIET_PAUSE = 1  # between two writings of the outputs
RETRY_PAUSE = 5
SHUTDOWN_WAIT = 2

HEADERS = {
    "Cache-Control": "no-store",  # so that no photo of the grid stays in a browser's cache folder
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def serve(
    folder: str | Path,
    *,
    port: int | None = None,
    browser: bool = True,
    flight: str | Path | None = None,
    severities: str | Sequence[str] | None = None,
) -> None:
    """Serve an inspection's report until Ctrl+C, and print its address.

    Args:
        folder: The `out` of an earlier `inspect`.
        port: By default each inspection has its own, so that a browser finds the decisions that it could not save.
        browser: Whether to open the address in the user's browser.
        flight: Where the flight is now, if it has moved.
        severities: The utility's own, the most urgent first. The folder keeps them.

    Raises:
        InputError: If the folder is not an inspection's, or the port is in use.
    """
    folder = Path(folder)
    writer = OutputWriter(folder)
    with open_inspected(folder, exclusive=True) as store:
        usual_port = USUAL_PORTS[int(store.settings()["id"], 16) % len(USUAL_PORTS)]
        store.change_settings(severity_settings(severities))
        if flight:
            point_at(store, Path(flight))
        if not store.flight().is_dir():
            print(f"The flight is not at {store.flight()}, so the page shows reduced pictures. {HOW_TO_POINT}")
        try:
            write_outputs(store)
        except LockedOutputs:
            writer.wake()  # it goes on trying, and the page says why

    with _listen(port, usual_port) as listener:
        _, port = listener.getsockname()
        token = secrets.token_urlsafe(24)
        app = make_app(folder, writer, token, hosts={f"{LOOPBACK}:{port}", f"localhost:{port}"})
        address = f"http://{LOOPBACK}:{port}/{token}/"
        print(f"Review at {address}\nEach decision is saved as it is made. Press Ctrl+C to stop.", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

        config = uvicorn.Config(app, log_level="warning", lifespan="off", timeout_graceful_shutdown=SHUTDOWN_WAIT)
        writer.start()
        try:
            with suppress(KeyboardInterrupt):
                uvicorn.Server(config).run([listener])
        finally:
            writer.finish()


def _listen(port: int | None, usual_port: int) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((LOOPBACK, usual_port))
    try:
        return socket.create_server((LOOPBACK, port or 0))
    except (OSError, OverflowError) as error:
        raise InputError(f"--port {port} cannot be used ({error}). Choose another, or leave it out") from error


class OutputWriter(threading.Thread):
    """Writes the outputs again after decisions, so that no decision waits for them.

    Attributes:
        problem: Why they are behind, if the last try failed.
    """

    def __init__(self, folder: Path) -> None:
        """Prepare the thread.

        Args:
            folder: The inspection's.
        """
        super().__init__(daemon=True)
        self.problem = ""
        self._folder = folder
        self._is_behind = threading.Event()
        self._is_finishing = threading.Event()

    def wake(self) -> None:
        """Note that the outputs are behind the database."""
        self._is_behind.set()

    def run(self) -> None:
        """Write the outputs whenever they are behind, until `finish`."""
        while not self._is_finishing.wait(RETRY_PAUSE if self.problem else QUIET_PAUSE):
            try:
                self._catch_up()
                self.problem = ""
            except (InputError, OSError) as error:
                self.problem = str(error)
                self.wake()

    def finish(self) -> None:
        """Stop the thread, and write what it had not.

        Raises:
            InputError: If an output cannot be written. The decisions are stored all the same.
        """
        self._is_finishing.set()
        self.join()
        self._catch_up()

    def _catch_up(self) -> None:
        if self._is_behind.is_set():
            self._is_behind.clear()
            with open_inspected(self._folder, exclusive=True) as store:
                write_outputs(store)


def make_app(folder: Path, writer: OutputWriter, token: str, hosts: set[str]) -> Starlette:
    """Make the web application. No address names a file: each is an id that is looked up in the database.

    Args:
        folder: The inspection's.
        writer: Is told of each decision.
        token: The first part of every address that is answered.
        hosts: The values of the Host header that are answered.

    Returns:
        The application.
    """

    async def guard(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
        refusal = _refusal(request, token, hosts)
        response = PlainTextResponse(refusal, 403) if refusal else await call_next(request)
        response.headers.update(HEADERS)
        return response

    routes = [
        Route("/", _page),
        Route("/actions", _list_actions),
        Route("/actions", _receive_actions, methods=["POST"]),
        Route("/suggestions", _suggestions),
        Route(f"/{PICTURES}/{{name}}.jpg", _picture),
        Route("/photos/{view}.jpg", _photo),
    ]
    app = Starlette(
        routes=[Mount(f"/{token}", routes=routes)],
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=guard)],
        exception_handlers={InputError: _unavailable, OSError: _unavailable},
    )
    app.state.folder = folder
    app.state.writer = writer
    return app


def _refusal(request: Request, token: str, hosts: set[str]) -> str:
    """Why a request may be from another site or another user of this computer, or an empty text."""
    host = request.headers.get("host")
    if host not in hosts:
        return "This server answers only at the address that it printed"
    origin = request.headers.get("origin")
    if origin not in (None, f"http://{host}"):
        return "This server answers only its own page"
    first_part = request.scope["path"].removeprefix("/").partition("/")[0]
    if not secrets.compare_digest(first_part.encode(errors="replace"), token.encode()):
        return "This address has expired or is incomplete. Open the one that `insulator-yolo review` printed last"
    return ""


def _unavailable(_: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 503)


def _page(request: Request) -> Response:
    page = (request.app.state.folder / REPORT).read_bytes()
    return HTMLResponse(page.replace(b'data-served="no"', b'data-served="yes"', 1))


def _list_actions(request: Request) -> Response:
    """What has been stored since the page last asked, whether by it, by another page or from a file."""
    after = request.query_params.get("after", "0")
    if not after.isdecimal() or len(after) > MAX_CURSOR_DIGITS:
        raise HTTPException(400, "`after` must be a count of actions")
    with open_inspected(request.app.state.folder, exclusive=False) as store:
        actions = [action._asdict() for action in store.actions(int(after))]
        run = store.settings().get("run", "")
    return JSONResponse({"actions": actions, "run": run, "problem": request.app.state.writer.problem})


async def _receive_actions(request: Request) -> Response:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_REQUEST_BYTES:
            raise HTTPException(413, f"A request may have {MAX_REQUEST_BYTES} bytes at most")
    await run_in_threadpool(_store_actions, request.app.state.folder, body)
    request.app.state.writer.wake()
    return Response(status_code=204)


def _store_actions(folder: Path, body: bytes) -> None:
    """All or none. They are on the disk once this returns."""
    try:
        actions = parse_actions(body)
    except InputError as error:
        raise HTTPException(400, f"These are not decisions as the page sends them: {error}") from error
    with open_inspected(folder, exclusive=False) as store:
        if len(with_known_subjects(store, actions)) < len(actions):
            raise HTTPException(400, "A decision is about something that this inspection never had")
        try:
            store.add_actions(actions)
        except InputError as error:
            raise HTTPException(400, str(error)) from error


def _suggestions(request: Request) -> Response:
    """The page has those from when it was written. These also know what has been drawn and rejected since."""
    with open_inspected(request.app.state.folder, exclusive=False) as store:
        summary = Summary(store)
    return JSONResponse(suggestions(summary, (CONFIRMED, DISPUTED)))


def _picture(request: Request) -> Response:
    with open_inspected(request.app.state.folder, exclusive=False) as store:
        picture = store.picture(request.path_params["name"])
    if picture is None:
        raise HTTPException(404, "This inspection has no such picture")
    return Response(picture.jpeg, media_type="image/jpeg")


def _photo(request: Request) -> Response:
    with open_inspected(request.app.state.folder, exclusive=False) as store:
        original = find_original(store, request.path_params["view"])
    if original is None:
        raise HTTPException(404, f"This photo is not at hand. {HOW_TO_POINT}")
    return Response(as_plain_jpeg(*original), media_type="image/jpeg")
