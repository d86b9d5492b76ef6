"""What can be said of a tower. "No finding" must mean that the model had a fair look."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from insulator_yolo.inspection.inputs.tower_list import Tower
from insulator_yolo.inspection.records import CONFIRMED, UNREVIEWED
from insulator_yolo.inspection.search.quality import Verdict

FINDINGS, NO_FINDING, INCOMPLETE, NO_PHOTO = "findings", "no-finding", "incomplete", "no-photo"
MISSED_DEFECT = "a reviewer saw a defect that the model missed"
MOST_NAMED = 3  # files in one part of a reason


@dataclass
class TowerTally:
    """The files and sightings of one tower. A video counts as one photo.

    Attributes:
        files: All that were taken at it, whether or not they could be read.
        usable: Those that show a string well enough to judge it.
        most_strings: The most such strings in one picture.
        unusable: The other readable files' names, by what is wrong with them.
        failed: The names of those that could not be read whole.
        unfinished: Whether the run stopped before files that may be this tower's.
        missed: Whether a reviewer has marked one of its photos as having a missed defect.
        reviews: Its sightings, counted by their review.
        earlier: How many of them are from an earlier flight.
        best: The highest score among those that await review.
    """

    tower: Tower
    files: int = 0
    usable: int = 0
    most_strings: int = 0
    unusable: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    failed: list[str] = field(default_factory=list)
    unfinished: bool = False
    missed: bool = False
    reviews: Counter = field(default_factory=Counter)
    earlier: int = 0
    best: float = 0

    def add_file(self, name: str, verdict: Verdict | None) -> None:
        """Count a file by the verdict on its best picture of this tower, or None if it could not be read whole."""
        self.files += 1
        if verdict is None:
            self.failed.append(name)
        elif verdict.usable_strings:
            self.usable += 1
            self.most_strings = max(self.most_strings, verdict.usable_strings)
        else:
            self.unusable[verdict.fault].append(name)

    @property
    def coverage(self) -> str:
        """Its status, leaving aside sightings and reviews."""
        if not self.files:
            return NO_PHOTO
        return NO_FINDING if self.usable and not self.failed and not self.unfinished else INCOMPLETE

    @property
    def status(self) -> str:
        if self.reviews[CONFIRMED] or self.reviews[UNREVIEWED]:
            return FINDINGS
        return INCOMPLETE if self.missed else self.coverage

    @property
    def gaps(self) -> list[str]:
        """What the flight failed to show, so that a pilot can fly it again."""
        gaps = [f"{fault}: {_listed(names)}" for fault, names in self.unusable.items()]
        if self.failed:
            gaps.insert(0, f"could not be read whole: {_listed(self.failed)}")
        if self.unfinished:
            gaps.insert(0, "the run stopped before its last file")
        if not self.files:
            gaps.append("no photo was taken near it")
        if self.earlier:
            gaps.append(f"sightings confirmed in an earlier flight: {self.earlier}")
        return gaps

    @property
    def reason(self) -> str:
        return "; ".join([MISSED_DEFECT, *self.gaps] if self.missed else self.gaps)

    @property
    def need(self) -> tuple:
        """Confirmed sightings first, then the surest one that awaits review. Severity is each utility's to judge."""
        return self.reviews[CONFIRMED], self.best, self.reviews[UNREVIEWED], self.coverage != NO_FINDING


def _listed(names: list[str]) -> str:
    more = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
