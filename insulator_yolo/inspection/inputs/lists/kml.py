"""The placemarks of a KML file, by folder."""

import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element, TreeBuilder
from xml.sax import ContentHandler
from xml.sax.xmlreader import AttributesImpl

from defusedxml import sax

from insulator_yolo.inspection.inputs.lists.layer import (
    LINE,
    LINK,
    OTHER_SHAPE,
    POLYGON,
    WGS_84,
    Feature,
    Layer,
    cell_text,
    map_layer,
)

MAX_DEPTH = 64
MAX_ELEMENTS = 3_000_000
SHAPES = {"Polygon": POLYGON, "LineString": LINE, "LinearRing": LINE, "Track": LINE, "Model": OTHER_SHAPE}
COMMA = re.compile(r" ?, ?")


class _TreeMaker(ContentHandler):
    """Builds a tree without namespaces, since ArcGIS and others use prefixes that they do not declare."""

    def __init__(self) -> None:
        super().__init__()
        self.builder = TreeBuilder()
        self._depth = 0
        self._elements = 0

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        self._depth += 1
        self._elements += 1
        if self._depth > MAX_DEPTH or self._elements > MAX_ELEMENTS:
            raise ValueError(f"it is over the limit of {MAX_DEPTH} levels or {MAX_ELEMENTS:,} elements")
        self.builder.start(name.rpartition(":")[2], dict(attrs))

    def endElement(self, name: str) -> None:
        self._depth -= 1
        self.builder.end(name.rpartition(":")[2])

    def characters(self, content: str) -> None:
        self.builder.data(content)


def read_kml(documents: list[bytes]) -> list[Layer]:
    """Read KML documents.

    Args:
        documents: A KML file's content, or that of each one in a KMZ.

    Returns:
        A layer for each folder that holds something, named by its path, such as `North line/Towers`.

    Raises:
        ValueError: If a document is too large, or a point has no numbers.
        SAXException: If it is not XML.
    """
    folders = defaultdict(list)
    for document in documents:
        maker = _TreeMaker()
        sax.parseString(document.lstrip(), maker)
        for path, feature in _features(maker.builder.close(), ()):
            folders["/".join(path)].append(feature)
    return [map_layer(name, features, WGS_84) for name, features in folders.items()]


def _features(parent: Element, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Feature]]:
    for child in parent:
        if child.tag == "Placemark":
            yield path, Feature(_fields(child), _shape(child))
        elif child.tag == "NetworkLink":
            yield path, Feature({}, LINK)
        elif child.tag in ("Folder", "Document"):
            name = cell_text(child.findtext("name"))
            is_whole_file = child.tag == "Document" and parent.tag == "kml"
            yield from _features(child, path if is_whole_file or not name else (*path, name))


def _fields(placemark: Element) -> dict:
    fields = {"Name": placemark.findtext("name")}
    for data in placemark.iter("Data"):
        fields[data.get("name", "")] = data.findtext("value")
    for data in placemark.iter("SimpleData"):
        fields[data.get("name", "")] = data.text
    return fields


def _shape(placemark: Element) -> tuple[float, float] | str | None:
    points = list(placemark.iter("Point"))
    if not points:
        return next((kind for tag, kind in SHAPES.items() if placemark.find(f".//{tag}") is not None), None)
    if len(points) > 1:
        return OTHER_SHAPE
    text = COMMA.sub(",", cell_text(points[0].findtext("coordinates")))
    if not text:
        return None
    try:
        longitude, latitude, *height = map(float, text.split(","))
        if len(height) > 1:
            raise ValueError
    except ValueError:
        raise ValueError(f"'{text[:60]}' is not a point's longitude,latitude") from None
    return longitude, latitude
