"""The features of a GeoJSON file."""

import json

from insulator_yolo.files.text import UNREADABLE
from insulator_yolo.inspection.inputs.lists.layer import LINE, OTHER_SHAPE, POLYGON, Feature, Layer, map_layer

SHAPES = {"LineString": LINE, "MultiLineString": LINE, "Polygon": POLYGON, "MultiPolygon": POLYGON}
DEFAULT_CRS = "default"  # WGS 84 by the standard, but many programs write projected points and do not say so


def read_geojson(text: str) -> list[Layer]:
    """Read a feature collection, or one feature.

    Args:
        text: The file's.

    Returns:
        One layer.

    Raises:
        ValueError: If it is not GeoJSON.
    """
    document = json.loads(text)
    if document.get("type") not in ("FeatureCollection", "Feature"):
        raise ValueError("it is JSON, but has no GeoJSON features. Export it as GeoJSON")
    features = []
    for feature in document.get("features", [document]):
        fields = {"id": feature.get("id")} | (feature.get("properties") or {})
        features.append(Feature(fields, shape_of(feature.get("geometry"))))
    return [map_layer("", features, _crs(document), garbled=UNREADABLE in text)]


def shape_of(geometry: dict | None) -> tuple[float, float] | str | None:
    """Return a GeoJSON geometry as the shape of a `Feature`. A multi-point with one point is a point."""
    if not geometry or geometry.get("coordinates") in ([], ()):
        return None
    kind, coordinates = geometry["type"], geometry.get("coordinates", ())
    if kind == "MultiPoint" and len(coordinates) == 1:
        kind, coordinates = "Point", coordinates[0]
    if kind != "Point":
        return SHAPES.get(kind, OTHER_SHAPE)
    x, y, *_ = coordinates
    return None if x is None or y is None else (float(x), float(y))


def _crs(document: dict) -> str | None:
    """Files from before 2016, and QGIS's, may name a system. One that links to its definition names none."""
    if not document.get("crs"):
        return DEFAULT_CRS
    properties = document["crs"].get("properties", {})
    if "code" in properties:
        return f"EPSG:{properties['code']}"
    return properties.get("name")
