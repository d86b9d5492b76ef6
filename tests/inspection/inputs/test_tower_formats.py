"""GIS files are written by GDAL here, so that the readers are checked against another program."""

import json
import socketserver
import sqlite3
import struct
import threading
import zipfile
from contextlib import closing
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyogrio import raw
from pyproj import Geod, Transformer

from insulator_yolo import InputError
from insulator_yolo.inspection.inputs.tower_list import Tower, read_towers

TOWERS = [Tower("Süd 1", 52.5, 13.4), Tower("007", 52.503, 13.401), Tower("=A<3>&", 52.506, 13.403)]
UTM = "EPSG:32633"
DRIVERS = {".gpkg": "GPKG", ".shp": "ESRI Shapefile", ".geojson": "GeoJSON", ".kml": "KML"}
LINE = struct.pack("<BII4d", 1, 2, 2, 13.4, 52.5, 13.5, 52.6)
SQUARE = struct.pack("<BIII8d", 1, 3, 1, 4, 13, 52, 14, 52, 14, 53, 13, 52)


def points(crs):
    transformer = Transformer.from_crs("EPSG:4326", crs, always_xy=True)
    return [transformer.transform(tower.longitude, tower.latitude) for tower in TOWERS]


def gis(name, crs="EPSG:4326", shapes=None, kind="Point", **options):
    shapes = shapes or [struct.pack("<BI2d", 1, 1, *point) for point in points(crs)]
    names = np.array([tower.name for tower in TOWERS], object)[: len(shapes)]
    fields = [np.arange(len(names)) + 1, names, np.full(len(names), 31.5)]
    headers = ["OBJECTID", "Name", "HEIGHT"]
    driver = DRIVERS[Path(name).suffix]
    raw.write(name, np.array(shapes, object), fields, headers, driver=driver, geometry_type=kind, crs=crs, **options)
    return Path(name)


def zipped(name, files, folder=""):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in files:
            archive.write(file, f"{folder}{file}")
    return Path(name)


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell in sheet["A"]:
            cell.data_type = "s" if cell.data_type == "f" else cell.data_type
    book.save("t.xlsx")
    return Path("t.xlsx")


def text(name, content):
    Path(name).write_text(content)
    return Path(name)


def placemark(name, coordinates):
    return f"<Placemark><name>{name}</name><Point><coordinates>{coordinates}</coordinates></Point></Placemark>"


def assert_same_towers(towers):
    assert [tower.name for tower in towers] == [tower.name for tower in TOWERS]
    for read, true in zip(towers, TOWERS):
        assert Geod(ellps="WGS84").inv(read.longitude, read.latitude, true.longitude, true.latitude)[2] < 0.05


@pytest.mark.parametrize("crs", ["EPSG:4326", UTM, "EPSG:31468", "EPSG:3857"])  # the third has another datum
@pytest.mark.parametrize("suffix", DRIVERS)
def test_every_gis_format_gives_the_same_towers_in_its_own_system(suffix, crs):
    file = gis(f"t{suffix}", crs)
    files = [file]
    if suffix == ".shp":
        files.append(zipped("shape.zip", sorted(Path().glob("t.*")), "export/"))
    if suffix == ".kml":
        files.append(zipped("t.kmz", [file]))
    before = sorted(Path().iterdir())
    for file in files:
        towers, notes = read_towers(file)
        assert_same_towers(towers)
        assert notes == []
    assert sorted(Path().iterdir()) == before


def test_tables_give_the_same_towers_in_degrees_and_in_utm():
    titled = [["Line 4"], [], ["Tower", "Lat", "Lon"], *TOWERS]
    assert_same_towers(read_towers(workbook(Cover=[["Asset register"]], Towers=titled))[0])
    rows = [("Tower", "Easting (m)", "Northing (m)")] + [(t.name, *p) for t, p in zip(TOWERS, points(UTM))]
    assert_same_towers(read_towers(workbook(Towers=rows), crs=UTM)[0])
    csv = text("t.csv", "\n".join(";".join(map(str, row)).replace(".", ",") for row in rows))
    assert_same_towers(read_towers(csv, crs="epsg:32633")[0])
    with pytest.raises(InputError, match=r"projected.*--crs"):
        read_towers(csv)


@pytest.mark.parametrize(
    "table",
    [
        "tower;X;Y\nA;500000;5000000",
        "tower;UTM_N;UTM_E\nA;5,000,000;500,000",
        "Mast;Rechtswert;Hochwert\nA;500.000,00;5.000.000,00",
        "tower;X;Y\nA;\uff1500000;\uff15000000",
        "tower;E;N\nA;500 000 mE;5 000 000 mN",
        "tower;Lat;Lon;Easting;Northing\nA;1;2;5E+05;5000000.000",
    ],
)
def test_eastings_and_northings_as_people_type_them(table):
    (tower,), _ = read_towers(text("t.csv", table), crs=UTM)
    assert tower == ("A", pytest.approx(45.153477, abs=1e-6), pytest.approx(15))  # the zone's central meridian


@pytest.mark.parametrize(
    ("table", "crs", "cause"),
    [
        ("tower,X,Y\nA,5000000,500000", UTM, "row 2.*swapped"),
        ("tower,X,Y\nA,13.4,52.5", UTM, "look like degrees"),
        ("tower,X,Y\nA,9500000,9500000", "EPSG:27700", "outside the area"),
        ("tower;X;Y\nA;500,000;500,000", UTM, "thousands or decimals"),
        ("tower,X,Y\nA,1,2", "EPSG:99", "--crs.*not known"),
        ("tower,X,Y\nA,1,2", "+proj=utm +zone=33 +ellps=bessel", "cannot be tied to WGS 84"),
    ],
)
def test_a_system_that_does_not_fit_is_refused(table, crs, cause):
    with pytest.raises(InputError, match=cause):
        read_towers(text("t.csv", table), crs=crs)


def test_a_file_with_no_system_asks_for_one_and_a_files_own_outranks_the_option():
    file = gis("t.shp", UTM)
    towers, (note,) = read_towers(file, crs="EPSG:32632")
    assert_same_towers(towers)
    assert "--crs is not used" in note

    Path("t.prj").unlink()
    with pytest.warns(UserWarning, match="crs"):
        package = gis("t.gpkg", None, [struct.pack("<BI2d", 1, 1, *point) for point in points(UTM)])
    document = json.loads(gis("t.geojson", UTM).read_text())
    del document["crs"]
    for unsaid in (file, package, text("t.geojson", json.dumps(document))):
        with pytest.raises(InputError, match="--crs"):
            read_towers(unsaid)
        assert_same_towers(read_towers(unsaid, crs=UTM)[0])


@pytest.mark.parametrize("suffix", DRIVERS)
@pytest.mark.parametrize(("shape", "kind", "cause"), [(LINE, "LineString", "lines"), (SQUARE, "Polygon", "polygons")])
def test_lines_and_polygons_are_named(suffix, shape, kind, cause):
    with pytest.raises(InputError, match=f"no points, only {cause}.*--layer"):
        read_towers(gis(f"t{suffix}", shapes=[shape], kind=kind))


@pytest.mark.parametrize("suffix", DRIVERS)
def test_a_single_point_with_a_height_in_a_multipoint_is_a_tower(suffix):
    shapes = [struct.pack("<BIIBI3d", 1, 1004, 1, 1, 1001, t.longitude, t.latitude, 90) for t in TOWERS]
    assert_same_towers(read_towers(gis(f"t{suffix}", shapes=shapes, kind="MultiPoint Z"))[0])


def test_several_layers_need_a_choice_only_if_several_have_points():
    gis("t.gpkg", layer="towers")
    file = gis("t.gpkg", shapes=[LINE], kind="LineString", layer="spans")
    assert read_towers(file) == (TOWERS, ["t.gpkg: only its points are towers, not its lines"])
    gis("t.gpkg", shapes=[struct.pack("<BI2d", 1, 1, 9, 50)], layer='sub"stations')
    with pytest.raises(InputError, match=r"""'towers', 'sub"stations'.*--layer"""):
        read_towers(file)
    assert read_towers(file, layer="Towers") == (TOWERS, [])
    with pytest.raises(InputError, match="--layer poles is not in it"):
        read_towers(file, layer="poles")


def test_kml_folders_are_layers_and_name_towers_that_repeat():
    north = f"<Folder><name>North</name><Folder><name>Towers</name>{placemark(1, ' 9.5, 50 ,0')}</Folder></Folder>"
    south = f"<Folder><name>South</name>{placemark(1, '9.5,49')}{placemark(2, '')}</Folder>"
    file = text("t.kml", f'\n<?xml version="1.0"?><kml><Document xsi:undeclared="">{north}{south}</Document></kml>')
    assert read_towers(file, layer="North")[0] == [Tower("1", 50, 9.5)]
    towers, (note,) = read_towers(file, layer="all")
    assert towers == [Tower("North/Towers 1", 50, 9.5), Tower("South 1", 49, 9.5)]
    assert "feature 2: '2' has no position" in note


def test_a_geojson_feature_with_no_position_is_skipped_with_a_note():
    document = json.loads(gis("t.geojson").read_text())
    document["features"][0]["geometry"] = None
    document["features"][1]["geometry"]["coordinates"] = [None, None]
    towers, notes = read_towers(text("t.geojson", json.dumps(document)))
    assert (towers, len(notes)) == (TOWERS[2:], 2)


def test_the_column_of_names_can_be_chosen():
    file = text("t.csv", "Tower,lat,lon,Works tag\n1,50,9,A-7")
    assert read_towers(file, tower_column="works TAG")[0] == [Tower("A-7", 50, 9)]
    with pytest.raises(InputError, match="'Tower', 'lat', 'lon', 'Works tag'"):
        read_towers(file, tower_column="tag")


def test_a_workbook_gives_names_as_excel_shows_them_whatever_lies_far_out():
    book = openpyxl.load_workbook(workbook(Towers=[["Tower", "Lat", "Lon"], [7, 50, 9], [8.0, 51, 9]]))
    book["Towers"]["A2"].number_format = "000"
    book["Towers"]["XFD100000"] = "stray"
    book.save("t.xlsx")
    assert read_towers(Path("t.xlsx"))[0] == [Tower("007", 50, 9), Tower("8", 51, 9)]
    with pytest.raises(InputError, match=r"'Towers', row 2.*become the date"):
        read_towers(workbook(Towers=[["Tower", "Lat", "Lon"], [datetime(2026, 7, 14), 50, 9]]))


def test_a_shapefiles_code_page_is_its_own_or_the_option():
    file = gis("t.shp", encoding="cp1252")
    Path("t.cpg").write_text("ANSI 1252")
    assert_same_towers(read_towers(file)[0])
    Path("t.cpg").unlink()
    with pytest.raises(InputError, match="--encoding"):
        read_towers(file)
    assert_same_towers(read_towers(file, "cp1252")[0])


def test_no_link_is_followed():
    requests = []
    with socketserver.TCPServer(("127.0.0.1", 0), lambda *request: requests.append(request)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_address[1]}/list"
        link = f"<NetworkLink><Link><href>{url}</href></Link></NetworkLink>"
        document = json.loads(gis("t.geojson").read_text())
        refused = {
            "never followed": f"<kml>{link}</kml>",
            "Forbidden": f'<!DOCTYPE kml [<!ENTITY e SYSTEM "{url}">]><kml>{placemark("&e;", "9,50")}</kml>',
            "no coordinate system": json.dumps(document | {"crs": {"type": "link", "properties": {"href": url}}}),
            "not known": json.dumps(document | {"crs": {"type": "name", "properties": {"name": url}}}),
        }
        for cause, content in refused.items():
            with pytest.raises(InputError, match=cause):
                read_towers(text("t.kml" if content[0] == "<" else "t.json", content))
        towers, (note,) = read_towers(text("t.kml", f"<kml>{link}{placemark('A', '9,50')}</kml>"))
        server.shutdown()
    assert (towers, requests) == ([Tower("A", 50, 9)], [])
    assert "never followed" in note


def test_archives_and_nesting_have_limits():
    with zipfile.ZipFile("big.kmz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("doc.kml", bytes(50_000_001))
    endless = gis("t.gpkg", layer="towers")
    with closing(sqlite3.connect(endless)) as database:
        database.executescript(
            "UPDATE gpkg_geometry_columns SET table_name = 'v'; CREATE VIEW v AS "
            "WITH RECURSIVE n(geom) AS (SELECT 1 UNION ALL SELECT geom FROM n) SELECT geom FROM n WHERE geom = 2"
        )
    refused = {
        "limit of 50 MB": Path("big.kmz"),
        "archives inside it are not opened": zipped("outer.zip", ["big.kmz"]),
        "64 levels": text("t.kml", "<kml>" + "<Folder>" * 10**5),
        "cannot be read": text("t.geojson", '{"a":' * 10**6),
        "interrupted": endless,
    }
    for cause, file in refused.items():
        with pytest.raises(InputError, match=cause):
            read_towers(file)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("samples"))
        files = [gis(f"t{suffix}") for suffix in DRIVERS]
        files += [zipped("s.zip", sorted(Path().glob("t.*"))), workbook(A=[["Tower", "Lat", "Lon"], *TOWERS])]
        return [file.resolve() for file in files]


@given(st.integers(0, 5), st.floats(0, 0.95))
def test_a_file_that_is_cut_short_gives_all_its_towers_or_an_error(samples, index, share):
    file = samples[index]
    whole = file.read_bytes()
    file.write_bytes(whole[: int(share * len(whole))])
    try:
        assert_same_towers(read_towers(file)[0])
    except InputError as error:
        assert file.name in str(error)
    finally:
        file.write_bytes(whole)
