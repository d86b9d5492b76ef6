"""Write one dataset as each labelling tool would. A sample is (split, stem, [(class, x1, y1, x2, y2), ...])."""

import csv
import io
import json
from pathlib import Path
from urllib.parse import quote

import numpy as np
import yaml
from PIL import Image

SIZE = W, H = 200, 160
NAMES = ["broken", "insulator", "pollution-flashover"]  # not the order that `prepare` writes
SAMPLES = [
    ("train", "a", [("insulator", 10, 20, 190, 100), ("broken", 40, 30, 60, 70)]),
    ("train", "b.1", [("pollution-flashover", 0, 0, 8, 6)]),
    ("train", "塔 ü", []),
    ("val", "d", [("insulator", 100, 80, 200, 160), ("pollution-flashover", 110, 90, 120, 100)]),
]


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")


def photo(seed, size=SIZE):
    """A picture unlike that of any other seed."""
    rng = np.random.default_rng(list(str(seed).encode()))
    return Image.fromarray(rng.integers(30, 200, (9, 9, 3), np.uint8)).resize(size, Image.Resampling.BICUBIC)


def picture(path, seed=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    photo(path.stem if seed is None else seed).save(path, "JPEG", **options)


def yolo_text(boxes, polygons=False):
    lines = []
    for name, x1, y1, x2, y2 in boxes:
        values = [x1, y1, x2, y1, x2, y2] if polygons else [(x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1]
        lines.append(" ".join([str(NAMES.index(name)), *(str(v / SIZE[i % 2]) for i, v in enumerate(values))]))
    return "\n".join(lines)


def voc_text(name, boxes, size=SIZE):
    objects = "".join(
        f"<object><name>{label}</name>"
        f"<bndbox><xmin>{a}</xmin><ymin>{b}</ymin><xmax>{c}</xmax><ymax>{d}</ymax></bndbox></object>"
        for label, a, b, c, d in boxes
    )
    size = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation><filename>{name}</filename>{size}{objects}</annotation>"


def coco_content(samples, file_name, first_id=1, parent=False, polygons=False):
    categories = [
        {"id": first_id + i, "name": n, "supercategory": "things" if parent else ""} for i, n in enumerate(NAMES)
    ]
    images, annotations = [], []
    for i, (_, stem, boxes) in enumerate(samples, first_id):
        images.append({"id": i, "file_name": file_name.format(stem), "width": W, "height": H})
        for name, x1, y1, x2, y2 in boxes:
            shape = (
                {"bbox": [], "segmentation": [[x1, y1, x2, y1, x2, y2]]}
                if polygons
                else {"bbox": [x1, y1, x2 - x1, y2 - y1]}
            )
            annotations.append(
                {"id": len(annotations), "image_id": i, "category_id": first_id + NAMES.index(name), **shape}
            )
    extra = [{"id": 0, "name": "things", "supercategory": "none"}] if parent else []
    return {"images": images, "annotations": annotations, "categories": extra + categories}


def by_split(samples):
    return {split: [s for s in samples if s[0] == split] for split, *_ in samples}.items()


def roboflow(split):
    return split.replace("val", "valid")


def ultralytics_yolo(root, samples):
    for split, stem, boxes in samples:
        picture(root / f"images/{split}/{stem}.JPG")
        if boxes:
            put(root / f"labels/{split}/{stem}.txt", yolo_text(boxes))
    put(
        root / "data.yaml",
        yaml.safe_dump({"train": "images/train", "val": "images/val", "names": dict(enumerate(NAMES))}),
    )


def roboflow_yolo(root, samples):
    for split, stem, boxes in samples:
        picture(root / f"{roboflow(split)}/images/{stem}.jpg")
        put(root / f"{roboflow(split)}/labels/{stem}.txt", yolo_text(boxes, polygons=True))
    put(root / "README.roboflow.txt", "Exported")
    put(
        root / "data.yaml", f"train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnc: 3\nnames: {NAMES}"
    )


def cvat_yolo(root, samples):
    for _, stem, boxes in samples:
        picture(root / f"obj_Subset_data/{stem}.jpg")
        put(root / f"obj_Subset_data/{stem}.txt", yolo_text(boxes))
    for split, part in by_split(samples):
        put(root / f"{split.title()}.txt", "\n".join(f"data/obj_Subset_data/{stem}.jpg" for _, stem, _ in part))
    put(root / "obj.names", "\r\n".join(NAMES) + "\r\n\r\n")


def label_studio_yolo(root, samples):
    for _, stem, boxes in samples:
        picture(root / f"images/{stem}.jpg")
        put(root / f"labels/{stem}.txt", yolo_text(boxes))
    put(root / "classes.txt", "\n".join(NAMES))
    put(root / "notes.json", {"categories": [{"id": i, "name": name} for i, name in enumerate(NAMES)]})


def roboflow_coco(root, samples):
    for split, part in by_split(samples):
        put(root / f"{roboflow(split)}/_annotations.coco.json", coco_content(part, "{}.jpg", parent=True))
        for _, stem, _ in part:
            picture(root / f"{roboflow(split)}/{stem}.jpg")


def cvat_coco(root, samples):
    for split, part in by_split(samples):
        put(root / f"annotations/instances_{split}.json", coco_content(part, "{}.jpg", polygons=True))
    for _, stem, _ in samples:
        picture(root / f"images/{stem}.jpg")


def label_studio_coco(root, samples):
    put(root / "result.json", coco_content(samples, "..\\media\\upload\\3\\{}.jpg", first_id=0))
    for _, stem, _ in samples:
        picture(root / f"images/{stem}.jpg")


def cvat_voc(root, samples):
    for _, stem, boxes in samples:
        picture(root / f"JPEGImages/{stem}.jpg")
        put(root / f"Annotations/{stem}.xml", voc_text(f"{stem}.jpg", boxes))
    for split, part in by_split(samples):
        put(root / f"ImageSets/Main/{split}.txt", "\n".join(stem for _, stem, _ in part))
    put(root / "ImageSets/Main/trainval.txt", "\n".join(stem for _, stem, _ in samples))
    put(root / "labelmap.txt", "# label:color\nbackground:0,0,0::\n" + "".join(f"{name}:1,2,3::\n" for name in NAMES))


def careless_voc(root, samples):
    """Zero sizes, and every file claims to be the first picture."""
    for split, stem, boxes in samples:
        picture(root / f"{roboflow(split)}/{stem}.jpeg")
        put(root / f"{roboflow(split)}/{stem}.XML", voc_text(f"{samples[0][1]}.jpeg", boxes, (0, 0)))


def cplid(root, samples):
    for _, stem, boxes in samples:
        defects = [box for box in boxes if box[0] != "insulator"]
        folder = root / ("Defective_Insulators" if defects else "Normal_Insulators")
        picture(folder / f"images/{stem}.jpg")
        strings = voc_text(stem, [box for box in boxes if box not in defects])
        put(folder / f"labels/{'insulator/' if defects else ''}{stem}.xml", strings)
        if defects:
            put(folder / f"labels/defect/{stem}.xml", voc_text(stem, defects))


def supervisely(root, samples):
    put(root / "meta.json", {"classes": [{"title": name} for name in NAMES]})
    for split, stem, boxes in samples:
        picture(root / f"{split}/img/{stem}.jpg")
        objects = [{"classTitle": n, "points": {"exterior": [[a, b], [c - 1, d - 1]]}} for n, a, b, c, d in boxes]
        put(root / f"{split}/ann/{stem}.jpg.json", {"size": {"width": W, "height": H}, "objects": objects})


def idid(root, samples):
    kinds = {
        "insulator": {"string": 1},
        "broken": {"string": 0, "conditions": {"shell": "Broken"}},
        "pollution-flashover": {"string": 0, "conditions": {"glaze": "Flashover damage"}},
    }
    entries = []
    for _, stem, boxes in samples:
        picture(root / f"Train/Images/{stem}.JPG")
        objects = [{"name": "insulator", "bbox": [a, b, c - a, d - b], **kinds[n]} for n, a, b, c, d in boxes]
        entries.append({"filename": f"{stem}.JPG", "Labels": {"objects": objects}})
    put(root / "Train/labels_v1.2.json", entries)


def labelme_content(image_path, shapes):
    return {"version": "5.5.0", "shapes": shapes, "imagePath": image_path, "imageWidth": W, "imageHeight": H}


def labelme_rectangles(boxes):
    """Each is dragged from its bottom left corner."""
    return [{"label": n, "points": [[a, d], [c, b]], "shape_type": "rectangle"} for n, a, b, c, d in boxes]


def labelme(root, samples):
    for split, stem, boxes in samples:
        picture(root / f"{split}/{stem}.jpg")
        put(root / f"{split}/{stem}.json", labelme_content(f"{Path(stem).name}.jpg", labelme_rectangles(boxes)))


def labelme_apart(root, samples):
    """Saved on Windows, to another folder."""
    for split, stem, boxes in samples:
        picture(root / f"{split}_photos/{stem}.jpg")
        image_path = f"../{split}_photos/{stem}.jpg".replace("/", "\\")
        put(root / f"{split}_json/{stem}.json", labelme_content(image_path, labelme_rectangles(boxes)))


def labelme_voc(root, samples):
    for _, stem, boxes in samples:
        picture(root / f"JPEGImages/{stem}.jpg")
        picture(root / f"AnnotationsVisualization/{stem}.jpg", "drawn on")
        put(root / f"Annotations/{stem}.xml", voc_text(f"{stem}.jpg", boxes))


def cvat_image(name, shapes, more=""):
    return f'<image name="{name}" width="{W}" height="{H}" {more}>{shapes}</image>'


def cvat_project(root, samples):
    images = ""
    for split, stem, boxes in samples:
        picture(root / f"images/{split.title()}/{stem}.jpg")
        shapes = "".join(f'<box label="{n}" xtl="{a}" ytl="{b}" xbr="{c}" ybr="{d}"/>' for n, a, b, c, d in boxes)
        images += cvat_image(f"{stem}.jpg", shapes + '<tag label="sunny"/>', f'subset="{split.title()}"')
    labels = "".join(f"<label><name>{name}</name><type>any</type></label>" for name in NAMES)
    labels += "<label><name>sunny</name><type>tag</type></label>"
    meta = f"<meta><project><labels>{labels}</labels></project></meta>"
    put(root / "annotations.xml", f"<annotations><version>1.1</version>{meta}{images}</annotations>")


def uploaded(stem, number=0):
    """The name that Label Studio gives an upload."""
    return f"0a1b2c{number:02x}-{Path(stem).name.replace(' ', '_')}"


def label_studio_region(name, left, top, right, bottom, **more):
    place = {"x": left / W * 100, "y": top / H * 100}
    size = {"width": (right - left) / W * 100, "height": (bottom - top) / H * 100}
    return place | size | {"rotation": 0, "rectanglelabels": [name]} | more


def label_studio_task(url, regions):
    results = [{"original_width": W, "original_height": H, "value": region} for region in regions]
    return {"id": 1, "data": {"image": url}, "annotations": [{"was_cancelled": False, "result": results}]}


def label_studio_json(root, samples):
    tasks = []
    for number, (_, stem, boxes) in enumerate(samples):
        picture(root / f"photos/{stem}.jpg")
        regions = [label_studio_region(*box) for box in boxes]
        tasks.append(label_studio_task(f"/data/upload/3/{uploaded(stem, number)}.jpg", regions))
    put(root / "project-3-at-2026-05-01.json", tasks)


def label_studio_records(root, samples):
    """The short form, for pictures in local storage."""
    records = []
    for number, (split, stem, boxes) in enumerate(samples, 1):
        picture(root / f"{split}/{stem}.jpg")
        regions = [label_studio_region(*box, original_width=W, original_height=H) for box in boxes]
        url = "/data/local-files/?d=" + quote(f"drive/{split}/{stem}.jpg")
        records.append({"annotation_id": number, "id": number, "image": url, "label": regions})
    return records


def label_studio_min(root, samples):
    put(root / "export.json", label_studio_records(root, samples))


def csv_text(rows):
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue()


def label_studio_csv(root, samples):
    records = [record | {"label": json.dumps(record["label"])} for record in label_studio_records(root, samples)]
    put(root / "export.csv", csv_text([records[0].keys(), *(record.values() for record in records)]))


def label_studio_prefixed(root, samples):
    """Exported without pictures, which the user then copied in."""
    for number, (_, stem, boxes) in enumerate(samples):
        picture(root / f"images/{stem}.jpg")
        put(root / f"labels/{'5e6f7a8b__' * (number % 2)}{uploaded(stem, number)}.txt", yolo_text(boxes))
    put(root / "classes.txt", "\n".join(NAMES))


def roboflow_csv(root, samples):
    for split, part in by_split(samples):
        rows = [("filename", "width", "height", "class", "xmin", "ymin", "xmax", "ymax"), ()]
        for _, stem, boxes in part:
            picture(root / f"{roboflow(split)}/{stem}.jpg")
            rows += [(f"{stem}.jpg", W, H, *box) for box in boxes or [("",) * 5]]
        put(root / f"{roboflow(split)}/_annotations.csv", csv_text(rows))


def retinanet_csv(root, samples):
    for split, part in by_split(samples):
        rows = []
        for _, stem, boxes in part:
            picture(root / f"{roboflow(split)}/{stem}.jpg")
            rows += [(f"{stem}.jpg", *corners, name) for name, *corners in boxes or [("",) * 5]]
        put(root / f"{roboflow(split)}/_annotations.csv", csv_text(rows))


def yolo_pose(root, samples):
    for split, stem, boxes in samples:
        picture(root / f"images/{split}/{stem}.jpg")
        rows = [f"{row} 0.5 0.5 0 0" for row in yolo_text(boxes).splitlines()]
        put(root / f"labels/{split}/{stem}.txt", "\n".join(rows))
    put(root / "data.yaml", f"kpt_shape: [2, 2]\nnames: {NAMES}")


def yolo_lists(root, samples):
    """Only the YAML says which list is which split, and every path is another machine's."""
    lists = {"train": "first.txt", "val": "second.txt", "test": "third.txt"}
    for split, part in by_split(samples):
        put(root / "lists" / lists[split], "\r\n".join(f"D:\\work\\images\\{stem}.jpg" for _, stem, _ in part))
    for _, stem, boxes in samples:
        picture(root / f"images/{stem}.jpg")
        put(root / f"labels/{stem}.txt", yolo_text(boxes))
    entries = {split: f"lists\\{name}" for split, name in lists.items()}
    put(root / "data.yaml", yaml.safe_dump({"path": "D:\\work", **entries, "names": NAMES}))


WITH_SPLIT_FOLDERS = [ultralytics_yolo, roboflow_yolo, yolo_pose, roboflow_coco, careless_voc, supervisely, labelme]
WITH_SPLIT_FOLDERS += [labelme_apart, cvat_project, label_studio_min, label_studio_csv, roboflow_csv, retinanet_csv]
WITH_SPLITS = [*WITH_SPLIT_FOLDERS, cvat_yolo, cvat_coco, cvat_voc, yolo_lists]
WITH_UPLOAD_NAMES = [label_studio_json, label_studio_prefixed]
WRITERS = [*WITH_SPLITS, *WITH_UPLOAD_NAMES, label_studio_yolo, label_studio_coco, labelme_voc, cplid, idid]


def read_back(out, size=SIZE):
    """A prepared dataset as {stem: (split, sorted boxes in pixels)}."""
    names, found = yaml.safe_load(Path(out, "data.yaml").read_text(encoding="utf-8"))["names"], {}
    for file in Path(out).glob("labels/*/*.txt"):
        boxes = []
        for label, x, y, w, h in (map(float, line.split()) for line in file.read_text().splitlines()):
            corners = np.array([x - w / 2, y - h / 2, x + w / 2, y + h / 2]) * (size * 2)
            boxes.append((names[int(label)], *(round(value, 2) + 0 for value in corners.tolist())))
        found[file.stem] = file.parent.name, sorted(boxes)
    return found
