"""`findings.kmz`: towers and open defects with their pictures, for Google Earth and phones. It links to nothing."""

import html
from collections import Counter
from collections.abc import Iterable, Sequence
from io import BytesIO
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring
from zipfile import ZIP_DEFLATED, ZipFile

from PIL import Image, ImageDraw

from insulator_yolo.files.atomic import replacing
from insulator_yolo.inspection.decisions.defects import SEVERITIES
from insulator_yolo.inspection.handover.defects import Defect, in_work_order, storable
from insulator_yolo.inspection.records import OPEN
from insulator_yolo.inspection.tower_status import FINDINGS, INCOMPLETE, NO_FINDING, NO_PHOTO

NAMESPACE = "http://www.opengis.net/kml/2.2"
DEFECT = "defect"
COLOURS = {DEFECT: "#d7191c", FINDINGS: "#f57c00", INCOMPLETE: "#ffd600", NO_FINDING: "#2c7bb6", NO_PHOTO: "#9e9e9e"}
ICON_SIDE = 48
PICTURE_WIDTH = 320  # in a balloon, which must fit a phone


class TowerPin(NamedTuple):
    """A tower on the map.

    Attributes:
        name: As its defects give it.
        position: Its latitude and longitude.
        position_of: What that is, such as `listed tower` or `estimate, ±4 m`.
        status: One of those in `tower_status`.
        reason: For that status, if there is one.
    """

    name: str
    position: tuple[float, float]
    position_of: str
    status: str
    reason: str = ""


def write_kmz(
    target: Path,
    title: str,
    towers: Iterable[TowerPin],
    defects: Iterable[Defect],
    severities: Sequence[str] = SEVERITIES,
) -> None:
    """Write the map.

    Args:
        target: The file, which is replaced in one step.
        title: The inspection's.
        towers: All of them, whatever their status.
        defects: The confirmed ones. Only open ones are shown, and one with no position is listed but has no pin.
        severities: The most urgent first.

    Raises:
        OSError: If the file cannot be replaced.
    """
    root = Element("kml", xmlns=NAMESPACE)
    document = SubElement(root, "Document")
    _add_text(document, "name", title)
    files = {}
    for style, colour in COLOURS.items():
        files[f"icons/{style}.png"] = _icon(colour, is_defect=style == DEFECT)
        _add_style(document, style, f"icons/{style}.png")

    open_defects = in_work_order([defect for defect in defects if defect.state == OPEN], severities)
    folder = _add_folder(document, "Open defects")
    for number, defect in enumerate(open_defects, 1):
        pictures = {f"pictures/{number}-close.jpg": defect.close, f"pictures/{number}-wide.jpg": defect.wide}
        pictures = {name: jpeg for name, jpeg in pictures.items() if jpeg}
        files |= pictures
        facts = defect.facts
        name = f"{facts['Tower']}: {defect.kind}, {facts['Severity']}"
        _add_placemark(folder, name, DEFECT, defect.position, _balloon(facts, pictures))

    counts = Counter(defect.tower for defect in open_defects)
    folder = _add_folder(document, "Towers")
    for tower in towers:
        facts = {"Tower": tower.name, "Status": tower.status, "Reason": tower.reason}
        facts |= {"Open defects": counts[tower.name], "Position of": tower.position_of}
        _add_placemark(folder, tower.name, tower.status, tower.position, _balloon(facts, ()))

    with replacing(target) as draft, ZipFile(draft, "w") as archive:
        archive.writestr("doc.kml", tostring(root, "utf-8", xml_declaration=True), ZIP_DEFLATED)  # it must be first
        for name, content in files.items():
            archive.writestr(name, content)


def _add_text(parent: Element, tag: str, text: str) -> None:
    SubElement(parent, tag).text = storable(text)


def _add_folder(document: Element, name: str) -> Element:
    folder = SubElement(document, "Folder")
    _add_text(folder, "name", name)
    return folder


def _add_style(document: Element, name: str, icon: str) -> None:
    style = SubElement(document, "Style", id=name)
    _add_text(SubElement(SubElement(style, "IconStyle"), "Icon"), "href", icon)
    if name == DEFECT:  # its label would cover its tower's
        _add_text(SubElement(style, "LabelStyle"), "scale", "0")
    _add_text(SubElement(style, "BalloonStyle"), "text", "$[description]")  # the default also shows the name, as HTML


def _add_placemark(folder: Element, name: str, style: str, position: tuple | None, balloon: str) -> None:
    placemark = SubElement(folder, "Placemark")
    # Google Earth's list shows a name as HTML too.
    _add_text(placemark, "name", name.replace("<", "\u2039").replace(">", "\u203a"))
    _add_text(placemark, "description", balloon)
    _add_text(placemark, "styleUrl", f"#{style}")
    if position:
        latitude, longitude = position
        _add_text(SubElement(placemark, "Point"), "coordinates", f"{longitude:.7f},{latitude:.7f}")


def _balloon(facts: dict, pictures: Iterable[str]) -> str:
    """HTML, in which people's words are only text."""
    lines = []
    for heading, value in facts.items():
        text = html.escape(f"{value:.6f}" if isinstance(value, float) else str(value))
        text = text.replace("$", "&#36;").replace("\n", "<br>")  # `$[name]` would be filled in
        if text:
            lines.append(f"<b>{heading}:</b> {text}")
    lines += [f'<img src="{name}" width="{PICTURE_WIDTH}">' for name in pictures]
    return "<br>".join(lines)


def _icon(colour: str, is_defect: bool) -> bytes:
    """A disc for a tower. A defect's triangle is smaller, so that both show."""
    icon = Image.new("RGBA", (ICON_SIDE, ICON_SIDE))
    draw = ImageDraw.Draw(icon)
    middle = ICON_SIDE / 2
    if is_defect:
        draw.regular_polygon((middle, middle, 0.8 * middle), 3, fill=colour, outline="white", width=2)
    else:
        draw.circle((middle, middle), middle - 2, fill=colour, outline="white", width=3)
    content = BytesIO()
    icon.save(content, "PNG")
    return content.getvalue()
