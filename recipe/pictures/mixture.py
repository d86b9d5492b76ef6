"""The stream of sheets that training sees."""

from numpy.random import Generator

from recipe.chance import pick
from recipe.pictures.compose import Composer, Grid
from recipe.pictures.labelled import Labelled, stacked
from recipe.pictures.photo_sheets import PhotoSheets

WIDE_SHARE = 0.27  # of the composed sheets
JOINED_SHARE = 0.35  # of the sheets of photos
JOINED_HEIGHT = 128
JOINED_GRID = Grid(7, 1, (20, 36))


class Mixture:
    """Draws sheets of photos and composed sheets.

    The backbone's gates average over the whole picture, so they could learn that missing discs occur only in composed
    sheets. Some sheets of photos therefore get a row of composed views below them.
    """

    def __init__(self, photos: PhotoSheets, composer: Composer, photo_share: float) -> None:
        self.photos = photos
        self.composer = composer
        composed = 1 - photo_share
        self.shares = {"photos": photo_share, "wide": composed * WIDE_SHARE, "close": composed * (1 - WIDE_SHARE)}

    def draw(self, rng: Generator) -> tuple[str, Labelled]:
        """Draw a kind of sheet (`photos`, `wide` or `close`), and one sheet of that kind."""
        kind = pick(rng, self.shares)
        if kind == "wide":
            return kind, self.composer.wide_sheet(rng)
        if kind == "close":
            return kind, self.composer.close_sheet(rng)
        sheet = self.photos.draw(rng)
        if rng.random() < JOINED_SHARE:
            row = self.composer.close_sheet(rng, (sheet.size[0], JOINED_HEIGHT), JOINED_GRID)
            sheet = stacked([sheet, row])
        return kind, sheet
