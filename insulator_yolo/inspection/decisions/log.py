"""Which of the reviewers' actions stand. The page's `log.js` follows the same rules, and a test holds the two together.

1. For each field of each subject, only an author's last word counts.
2. A word does not stand if another last word overrules it.
3. A word with no author does not stand beside a signed one: the later of the two holds.

None of this depends on the order in which actions arrive.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from insulator_yolo.inspection.records import DISPUTED, REJECTED, UNREVIEWED, Action

# The fields. `reading.FIELDS` says what each may hold.
VERDICT = "verdict"
CLASS = "class"
BOX = "box"
NOTE = "note"
CHECKED = "checked"
DRAWN = "drawn"
DEFECT = "defect"
APART = "apart"
BEST = "best"
SEVERITY = "severity"
PLACE = "place"
CREW_NOTE = "crew_note"
STATE = "state"
NAME = "name"
TOWER = "tower"

# Words on these are about the physical defect, and are no decision on the finding that they are said of.
OF_DEFECTS = {DEFECT, APART, BEST, SEVERITY, PLACE, CREW_NOTE, STATE}

type Ids = Iterable[str]  # of one subject, which two runs may have found under two ids


class Log:
    """All that reviewers have said.

    Attributes:
        actions: In the order in which they were given.
    """

    def __init__(self, actions: list[Action]) -> None:
        """Index the actions.

        Args:
            actions: In any order.
        """
        self.actions = actions
        self._by_subject: dict[str, list[Action]] = defaultdict(list)
        for action in actions:
            self._by_subject[action.subject].append(action)

    def subjects(self) -> list[str]:
        """Return the id of all that any action is about."""
        return sorted(self._by_subject)

    def about(self, ids: Ids) -> list[Action]:
        """List every action on a subject.

        Args:
            ids: The subject's.

        Returns:
            The actions, earliest first.
        """
        actions: list[Action] = []
        for subject in ids:
            actions += self._by_subject.get(subject, ())
        return sorted(actions, key=_order)

    def standing(self, ids: Ids, field: str) -> list[Action]:
        """List what stands of one field.

        Args:
            ids: The subject's.
            field: Such as `VERDICT`.

        Returns:
            At most one action of each author, earliest first. Each has a value.
        """
        last_words = {action.author: action for action in self.about(ids) if action.field == field}
        if not last_words:
            return []
        overruled: set[str] = set()
        for word in last_words.values():
            overruled.update(word.overrules)
        words = [word for word in last_words.values() if word.value is not None and word.id not in overruled]
        words.sort(key=_order)

        authors = [word.author for word in words]
        if "" not in authors:
            return words
        unsigned = authors.index("")
        return words[unsigned + 1 :] or [words[unsigned]]

    def value(self, ids: Ids, field: str) -> Any:
        """Look one field up.

        Args:
            ids: The subject's.
            field: Such as `BOX`.

        Returns:
            The latest value that stands, or None.
        """
        words = self.standing(ids, field)
        return words[-1].value if words else None

    def review(self, ids: Ids) -> str:
        """Sum up the verdicts on a finding or string.

        Args:
            ids: The subject's.

        Returns:
            `CONFIRMED`, `REJECTED`, `UNREVIEWED`, or `DISPUTED` if reviewers differ on the verdict or on the class.
        """
        verdicts = {word.value for word in self.standing(ids, VERDICT)}
        if verdicts == {REJECTED}:
            return REJECTED
        classes = {word.value for word in self.standing(ids, CLASS)}
        if len(verdicts) > 1 or len(classes) > 1:
            return DISPUTED
        return verdicts.pop() if verdicts else UNREVIEWED

    def last_decided(self, ids: Ids) -> str:
        """Tell when a subject was last decided on.

        Args:
            ids: The subject's.

        Returns:
            The time of the latest word on it that stands, or an empty text if none does. Drawing it is no such word,
            and nor is one on its defect.
        """
        fields = {action.field for action in self.about(ids)} - {DRAWN} - OF_DEFECTS
        times = [""]
        for field in fields:
            times += [word.time for word in self.standing(ids, field)]
        return max(times)


def _order(action: Action) -> tuple[str, str]:
    return action.time, action.id
