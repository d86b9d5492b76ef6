"""What can be said of a tower. "No finding" must mean that the model had a fair look."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from insulator_yolo.inspection.inputs.tower_list import Tower
from insulator_yolo.inspection.records import CONFIRMED, UNREVIEWED
from insulator_yolo.inspection.search.quality import Verdict

# A tower's status.
FINDINGS = "findings"
NO_FINDING = "no-finding"
INCOMPLETE = "incomplete"
NO_PHOTO = "no-photo"

MISSED_DEFECT = "a reviewer saw a defect that the model missed"
CARRIED_DEFECTS = "open defects from an earlier inspection"
MAX_FILES_NAMED = 3  # in one part of a reason


@dataclass
class TowerTally:
    """The files and sightings of one tower. A video counts as one photo.

    Attributes:
        tower: With the name that the outputs show.
        files: All that were taken at it, whether or not they could be read.
        usable: Those that show a string well enough to judge it.
        most_strings: The most such strings in one picture.
        unusable: The other readable files' names, by what is wrong with them.
        failed: The names of those that could not be read whole.
        unfinished: Whether the run stopped before files that may be this tower's.
        missed: Whether a reviewer has marked one of its photos as having a missed defect.
        reviews: Its sightings, counted by their review.
        earlier: How many of them are from an earlier flight.
        carried: How many defects of earlier inspections are open, and have no sighting in this one.
        best_waiting: The highest score among those that await review.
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
    carried: int = 0
    best_waiting: float = 0

    def add_file(self, name: str, verdict: Verdict | None) -> None:
        """Count a photo or video that was taken at this tower.

        Args:
            name: The file's.
            verdict: On its best picture of this tower, or None if it could not be read whole.
        """
        self.files += 1
        if verdict is None:
            self.failed.append(name)
        elif verdict.usable_strings:
            self.usable += 1
            self.most_strings = max(self.most_strings, verdict.usable_strings)
        else:
            self.unusable[verdict.fault].append(name)

    def add_sighting(self, review: str, score: float, is_earlier: bool) -> None:
        """Count a defect that was seen at this tower.

        Args:
            review: `CONFIRMED`, `REJECTED` or `UNREVIEWED`.
            score: The model's.
            is_earlier: Whether it is from an earlier flight.
        """
        self.reviews[review] += 1
        if review == UNREVIEWED:
            self.best_waiting = max(self.best_waiting, score)
        if is_earlier:
            self.earlier += 1

    @property
    def coverage(self) -> str:
        """Its status, leaving aside sightings and reviews."""
        if not self.files:
            return NO_PHOTO
        if self.failed or self.unfinished or not self.usable:
            return INCOMPLETE
        return NO_FINDING

    @property
    def status(self) -> str:
        """`FINDINGS`, `NO_FINDING`, `INCOMPLETE` or `NO_PHOTO`."""
        if self.reviews[CONFIRMED] or self.reviews[UNREVIEWED] or self.carried:
            return FINDINGS
        return INCOMPLETE if self.missed else self.coverage

    @property
    def gaps(self) -> list[str]:
        """What the flight failed to show, so that a pilot can fly it again."""
        gaps = []
        if self.unfinished:
            gaps.append("the run stopped before its last file")
        if self.failed:
            gaps.append(f"could not be read whole: {_listed(self.failed)}")
        for fault, names in self.unusable.items():
            gaps.append(f"{fault}: {_listed(names)}")
        if not self.files:
            gaps.append("no photo was taken near it")
        if self.earlier:
            gaps.append(f"sightings confirmed in an earlier flight: {self.earlier}")
        return gaps

    @property
    def reason(self) -> str:
        """Its gaps and any missed or carried defects, in one line."""
        missed = [MISSED_DEFECT] if self.missed else []
        carried = [f"{CARRIED_DEFECTS}: {self.carried}"] if self.carried else []
        return "; ".join(missed + carried + self.gaps)

    @property
    def need(self) -> tuple:
        """Confirmed sightings first, then the surest one that awaits review. Severity is each utility's to judge."""
        has_gaps = self.coverage != NO_FINDING
        return self.reviews[CONFIRMED] + self.carried, self.best_waiting, self.reviews[UNREVIEWED], has_gaps


def _listed(names: list[str]) -> str:
    named = ", ".join(names[:MAX_FILES_NAMED])
    left_out = len(names) - MAX_FILES_NAMED
    return f"{named} and {left_out} more" if left_out > 0 else named
