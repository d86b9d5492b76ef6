"""Search a frame for its strings and their defects."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from insulator_yolo.datasets.classes.strings_and_defects import class_roles
from insulator_yolo.inspection.records import Box
from insulator_yolo.inspection.search import quality
from insulator_yolo.inspection.search.frame import Frame
from insulator_yolo.inspection.search.gaps import with_gaps_rechecked
from insulator_yolo.inspection.search.geometry import best_of_each, same_string
from insulator_yolo.inspection.search.looks import CANDIDATE_SCORE, CONFIDENT_SCORE, Look, String, agreed_defects
from insulator_yolo.inspection.search.overviews import OverviewSearch
from insulator_yolo.inspection.search.strips import STRING_FINDER, StripSearch, knows_small_views, suits_strips
from insulator_yolo.inspection.search.viewer import Viewer
from insulator_yolo.runtime.backends.choice import open_fastest, open_network
from insulator_yolo.runtime.boxes import Boxes
from insulator_yolo.runtime.network import Network
from insulator_yolo.runtime.turned import TurnedBox


class Finder:
    """Searches frames for strings and defects.

    Attributes:
        network: The detector.
        string_ids: The ids of its classes for whole strings.
        defect_ids: The ids of its classes for defects.
        tile: Whether every part of a frame is searched at full size.
    """

    def __init__(
        self,
        network: Network,
        strings: Sequence[str],
        defects: Sequence[str],
        conf: float,
        tile: bool,
        string_finder: Network | None = None,
    ) -> None:
        """Settle what to look for, and how hard.

        Args:
            network: The detector.
            strings: Its classes for whole strings, if their names do not say.
            defects: Its classes for defects, likewise.
            conf: The lowest score that will be reported. The search goes at least that low, and does not filter by it.
            tile: Search everywhere, and not only on strings. A network with no string class always does.
            string_finder: A network that gives the strings' axes. Without one, the detector finds the strings.

        Raises:
            InputError: If a class is unknown, or it is unclear which classes are defects.
        """
        self.network = network
        self.string_ids, self.defect_ids = class_roles(network.names, strings, defects, network.roles)
        self.tile = tile or not self.string_ids
        viewer = Viewer(network, self.string_ids, self.defect_ids, min(conf, CANDIDATE_SCORE))
        self._viewer = viewer
        self._rechecks_gaps = knows_small_views(network)
        self._by_overviews = [OverviewSearch(viewer, side, self.tile) for side in network.view_sizes or [network.side]]
        self._by_strips = StripSearch(viewer, string_finder) if string_finder and not self.tile else None

    def __call__(self, frame: Frame) -> tuple[list[Box], list[Box]]:
        """Search one frame.

        Args:
            frame: A photo, or a frame of a video.

        Returns:
            Its strings and its defects, each once, best first and down to a low score. A confident string has its
            `quality` measured.
        """
        found_strings, looks = self.search(frame)
        strings = []
        for number, found in enumerate(found_strings, 1):
            string = self._record(found.class_id, found.corners, found.score, number)
            if found.turned:
                string = string._replace(turned=TurnedBox(*np.round(found.turned, 4).tolist()))
            if string.score >= CONFIDENT_SCORE:
                string = string._replace(quality=quality.measure(frame, np.array(string.corners)))
            strings.append(string)

        agreed = self.defects(frame, looks)
        numbers = range(1, len(agreed) + 1)
        return strings, list(map(self._record, agreed.classes, agreed.corners, agreed.scores, numbers))

    def search(self, frame: Frame) -> tuple[list[String], list[Look]]:
        """Take all the views of a frame. Where strips show no sure string, the detector searches by itself.

        Args:
            frame: The picture.

        Returns:
            Its strings, best first, and what each view showed.
        """
        if not self._by_strips:
            return self._search_overviews(frame)
        strings, looks = self._by_strips(frame)
        if strings and strings[0].score >= CONFIDENT_SCORE:
            return strings, looks
        strings, other_looks = self._search_overviews(frame)
        return strings, looks + other_looks

    def defects(self, frame: Frame, looks: list[Look]) -> Boxes:
        """Settle a frame's defects.

        Args:
            frame: The picture.
            looks: What `search` gave.

        Returns:
            Each defect once, best first.
        """
        agreed = agreed_defects(looks)
        return with_gaps_rechecked(self._viewer, frame, agreed) if self._rechecks_gaps else agreed

    def _search_overviews(self, frame: Frame) -> tuple[list[String], list[Look]]:
        first, *larger = self._by_overviews
        searches = [first] + [search for search in larger if search.side <= frame.size.max()]
        found, looks = [], []
        for search in searches:
            strings, more_looks = search(frame)
            found.append(strings)
            looks += more_looks
        distinct = best_of_each(Boxes.joined(found), same_string)
        return list(map(String, distinct.corners, distinct.scores, distinct.classes)), looks

    def _record(self, class_id: int, corners: np.ndarray, score: float, number: int) -> Box:
        """A box as it is stored: named and rounded."""
        return Box(self.network.names[int(class_id)], corners.round(1).tolist(), round(float(score), 4), number)


def open_finder(
    model: Path,
    strings: Sequence[str],
    defects: Sequence[str],
    conf: float,
    tile: bool,
    imgsz: int | None,
    device: str | None,
    threads: int,
) -> Finder:
    """Open a model, and the string finder too if it suits. The arguments are those of `open_network` and `Finder`."""
    network = open_network(model, device, threads, imgsz)
    string_finder = None if tile or imgsz else string_finder_for(network, strings, device, threads)
    return Finder(network, strings, defects, conf, tile, string_finder)


def string_finder_for(network: Network, strings: Sequence[str], device: str | None, threads: int) -> Network | None:
    """Open the shipped string finder, if this detector and these classes of strings suit strips."""
    if suits_strips(network, strings) and STRING_FINDER.exists():
        return open_fastest(STRING_FINDER, device, threads, task="obb")
    return None
