"""Fuse trained detectors, and ask on the test split whether the ensemble beats each of them.

Usage: python examples/ensemble.py DATA.yaml A.pt B.pt ...
"""

import sys

import insulator_yolo


def main(data: str, *members: str) -> None:
    built = insulator_yolo.build_ensemble(members, data, "ensemble.pt")  # add anomaly="ae-yolo.pt" for the boost
    print("val mAP50:", built.members, "and fused:", built.map50)

    for difference in insulator_yolo.evaluate([*members, built.file], data, "test")["differences"]:
        if difference["model"] == str(built.file):
            print(f"test mAP50 gain on {difference['minus']}:", difference["map50"], difference["map50_interval"])


if __name__ == "__main__":  # the data loader's workers import this file too
    main(*sys.argv[1:])
