"""Reading the actions that the page sends or saves. All that comes from outside is checked here.

To add a kind of action, give its field a line in `FIELDS`. The log, the store and the server need no change.
"""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache, partial
from typing import Annotated, Any, Literal, NamedTuple, TypedDict

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, StringConstraints, TypeAdapter, ValidationError

from insulator_yolo.errors import InputError
from insulator_yolo.inspection.decisions.defects import Carried
from insulator_yolo.inspection.decisions.log import (
    APART,
    BEST,
    BOX,
    CHECKED,
    CLASS,
    CREW_NOTE,
    DEFECT,
    DRAWN,
    NAME,
    NOTE,
    PLACE,
    SEVERITY,
    STATE,
    TOWER,
    VERDICT,
)
from insulator_yolo.inspection.records import (
    CARRIED,
    CONFIRMED,
    FINDING,
    HAS_MISSED_DEFECT,
    REJECTED,
    SITE,
    STRING,
    VIEW,
    Action,
)
from insulator_yolo.inspection.store import Store
from insulator_yolo.inspection.structures.sites import Sites

FORMAT = 2
MAX_NAME_LENGTH = 80
MAX_NOTE_LENGTH = 2000
MAX_COORDINATE = 1e6
MAX_IDS = 5000  # in one list
ONE_LINE = r"^[^\x00-\x1f\x7f]*$"


def _in_order(corners: list[float]) -> list[float]:
    left, top, right, bottom = corners
    if left >= right or top >= bottom:
        raise ValueError("a box is its left, top, right and bottom, with some area between them")
    return corners


def _in_utc(time: str) -> str:
    """An ISO time as JavaScript writes it, so that times compare as text."""
    try:
        moment = datetime.fromisoformat(time).astimezone(UTC)
    except OverflowError as error:
        raise ValueError("it is out of range") from error
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _folded(word: object) -> object:
    return word.strip().lower() if isinstance(word, str) else word


Id = Annotated[str, StringConstraints(pattern=r"^[0-9A-Za-z:._-]{1,80}$")]
Ids = Annotated[list[Id], Field(max_length=MAX_IDS)]
Time = Annotated[str, AfterValidator(_in_utc)]
Line = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_NAME_LENGTH, pattern=ONE_LINE)]
Name = Annotated[Line, StringConstraints(min_length=1)]
Coordinate = Annotated[float, Field(ge=0, le=MAX_COORDINATE)]
Corners = Annotated[list[Coordinate], Field(min_length=4, max_length=4), AfterValidator(_in_order)]
Note = Annotated[str, StringConstraints(max_length=MAX_NOTE_LENGTH)]
Verdict = Annotated[Literal["confirmed", "rejected", "incomplete"], BeforeValidator(_folded)]
State = Annotated[Literal["open", "repaired", "dismissed"], BeforeValidator(_folded)]
OldVerdict = Annotated[Literal["confirmed", "rejected", "incomplete", ""], BeforeValidator(_folded)]
DrawnId = TypeAdapter[str](Annotated[str, StringConstraints(pattern="^[0-9a-f]{16}$")])  # it also names a picture


class Drawing(TypedDict):
    """A box that a person drew. It is shown for as long as anyone's word on it stands.

    Attributes:
        kind: `FINDING` or `STRING`.
        view: The id of the picture.
        name: Its class.
        corners: In full-size upright pixels.
        beside: The ids of the others of its kind that the picture showed then.
    """

    kind: Literal["finding", "string"]
    view: Id
    name: Name
    corners: Corners
    beside: Ids


class Rule(NamedTuple):
    """What one field may be.

    Attributes:
        value: The type of its value.
        subjects: The kinds of subject that have it.
    """

    value: TypeAdapter
    subjects: set[str]


FIELDS = {
    VERDICT: Rule(TypeAdapter(Verdict), {FINDING, STRING, VIEW}),
    CLASS: Rule(TypeAdapter(Name), {FINDING}),
    BOX: Rule(TypeAdapter(Corners), {FINDING, STRING}),
    NOTE: Rule(TypeAdapter(Note), {FINDING}),
    CHECKED: Rule(TypeAdapter(Literal[True]), {STRING, VIEW}),
    DRAWN: Rule(TypeAdapter(Drawing), {FINDING, STRING}),
    DEFECT: Rule(TypeAdapter(Id), {FINDING, CARRIED}),
    APART: Rule(TypeAdapter(Ids), {FINDING, CARRIED}),
    BEST: Rule(TypeAdapter(Literal[True]), {FINDING}),
    SEVERITY: Rule(TypeAdapter(Line), {FINDING, CARRIED}),
    PLACE: Rule(TypeAdapter(Line), {FINDING, CARRIED}),
    CREW_NOTE: Rule(TypeAdapter(Note), {FINDING, CARRIED}),
    STATE: Rule(TypeAdapter(State), {FINDING, CARRIED}),
    NAME: Rule(TypeAdapter(Name), {SITE}),
    TOWER: Rule(TypeAdapter(Id), {VIEW}),
}
VERDICTS = {FINDING: (CONFIRMED, REJECTED), STRING: (CONFIRMED, REJECTED), VIEW: (HAS_MISSED_DEFECT,)}


class _Action(BaseModel):
    id: Id
    subject: Id
    field: str
    value: Any
    author: Line
    time: Time
    overrules: Ids = []


class _Format2(BaseModel):
    actions: list[_Action]


class _Decision(BaseModel):
    verdict: OldVerdict
    time: Time


class _Format1(BaseModel):
    decisions: dict[str, _Decision]


class _AnyFormat(BaseModel):
    format: int


def parse_actions(text: str | bytes) -> list[Action]:
    """Read a file of decisions in any format, or a request from the page.

    Args:
        text: The JSON.

    Returns:
        Its actions.

    Raises:
        InputError: If it is anything else. The message names the place.
    """
    place = ""
    try:
        stored_format = _AnyFormat.model_validate_json(text).format
        if stored_format > FORMAT:
            raise InputError("it is from a newer insulator-yolo")
        if stored_format < FORMAT:
            decisions = _Format1.model_validate_json(text).decisions
            return [Action.unsigned(subject, entry.verdict, entry.time) for subject, entry in decisions.items()]
        actions = []
        for i, entry in enumerate(_Format2.model_validate_json(text).actions):
            place = f"actions.{i}.value"
            actions.append(_checked(entry))
        return actions
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, filter(lambda part: part != "", (place, *first["loc"]))))
        raise InputError(f"{where}: {first['msg']}" if where else first["msg"]) from error


def with_known_subjects(store: Store, actions: Sequence[Action]) -> list[Action]:
    """Keep the actions that are about one inspection.

    Args:
        store: The inspection's.
        actions: From `parse_actions`. Their order does not matter.

    Returns:
        Those that say something fitting of its towers, its carried defects, what a run found or what someone drew.
    """
    drawn_here = {action.subject: action for action in actions if action.field == DRAWN}
    other_kinds = cache(partial(_kinds_in_settings, store))  # which most requests do not need
    known = []
    for action in actions:
        kind = _kind_of(store, action.subject, drawn_here) or other_kinds().get(action.subject, "")
        if kind not in FIELDS[action.field].subjects:
            continue
        if action.field == VERDICT and action.value not in (None, *VERDICTS[kind]):
            continue
        if action.field == DRAWN and store.find(action.subject):
            continue
        if action.field == TOWER and action.value and other_kinds().get(action.value) != SITE:
            continue
        known.append(action)
    return known


def _kind_of(store: Store, subject: str, drawn_here: dict[str, Action]) -> str:
    """`FINDING`, `STRING` or `VIEW`, or an empty text for any other subject."""
    if found := store.find(subject):
        return found[0]
    stored = (action for action in store.actions_on(subject) if action.field == DRAWN)
    drawing = drawn_here.get(subject) or next(stored, None)
    view = store.find(drawing.value["view"]) if drawing else None
    return drawing.value["kind"] if drawing and view and view[0] == VIEW else ""


def _kinds_in_settings(store: Store) -> dict[str, str]:
    """`SITE` or `CARRIED`, by the id of each tower and each carried defect."""
    settings = store.settings()
    kinds = {tower_id: SITE for ids in Sites(settings).ids().values() for tower_id in ids}
    return kinds | {Carried._make(row).id: CARRIED for row in settings.get("carried", [])}


def _checked(entry: _Action) -> Action:
    if entry.field not in FIELDS:
        raise InputError(f"the field {json.dumps(entry.field[:MAX_NAME_LENGTH])} is not one of {', '.join(FIELDS)}")
    value = entry.value
    if value is not None or entry.field == DRAWN:
        value = FIELDS[entry.field].value.validate_python(value)
    if entry.field == DRAWN:
        DrawnId.validate_python(entry.subject)
    return Action(entry.id, entry.subject, entry.field, value, entry.author, entry.time, tuple(entry.overrules))
