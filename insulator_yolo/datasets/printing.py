"""A prepared dataset as text for a terminal, after `prepare` or a data YAML's download."""

from insulator_yolo.datasets.prepare import Prepared
from insulator_yolo.terminal import show_list, show_table


def show_prepared(result: Prepared) -> None:
    print(*result.notes, sep="\n")
    show_list("Problems", result.problems, "see prepared.json")
    rows = (
        (split, result.pictures[split], result.photos[split], *boxes.values()) for split, boxes in result.boxes.items()
    )
    show_table(["split", "pictures", "distinct photos", *result.classes], rows)
    print(f"Wrote {result.data_yaml}. Check the boxes in {result.data_yaml.with_name('samples.jpg')}")
