"""The towers as reviewers have named them, and the photos that they have moved."""

from collections import defaultdict

from insulator_yolo.inspection.decisions.log import NAME, TOWER, Log
from insulator_yolo.inspection.store import Store
from insulator_yolo.inspection.structures.sites import Site, Sites

EARLIER = "earlier"


class NamedTowers:
    """Gives each tower that a folder has known the one name by which the outputs show it.

    Attributes:
        sites: Those towers.
        by_name: Each of them, by the name that is shown. The site itself keeps the name that it was given.
    """

    def __init__(self, store: Store, log: Log) -> None:
        """Apply the log.

        Args:
            store: Of an inspection whose run has started.
            log: Its reviewers' actions.
        """
        self.sites = Sites(store.settings())
        self.by_name: dict[str, Site] = {}
        self._log = log
        self._ids = self.sites.ids()
        self._names: dict[str, str] = {}

        # Where two would share a name, a present tower that was not renamed keeps it.
        for site in sorted(self.sites.present, key=lambda site: bool(self.new_name(site))) + self.sites.former:
            name = self.new_name(site) or site.name
            while name in self.by_name:
                name = f"{name} ({site.name if self.new_name(site) else EARLIER})"
            self.by_name[name] = site
            self._names |= dict.fromkeys(self.ids(site), name)

        self._moved_views = defaultdict(list)
        for view in {action.subject for action in log.actions if action.field == TOWER}:
            if found := store.find(view):
                _, content = found
                self._moved_views[content].append(view)

    def ids(self, site: Site) -> list[str]:
        """Return all the ids that one of `by_name` has had, with its own first."""
        return self._ids[site.id]

    def new_name(self, site: Site) -> str | None:
        """Return the name that a reviewer gave one of `by_name`, if any did."""
        return self._log.value(self.ids(site), NAME)

    def name(self, tower_id: str | None) -> str:
        """Return the name that is shown for any id of a tower, or an empty one if it is unknown."""
        return self._names.get(tower_id or "", "")

    def moved_to(self, content: str) -> str:
        """Return the name of the tower that a reviewer moved the photo with this content to, or an empty one."""
        return self.name(self._log.value(self._moved_views.get(content, ()), TOWER))
