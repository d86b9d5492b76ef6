"""The model's classes, in the order of its outputs."""

NAMES = ["pollution-flashover", "broken", "insulator", "missing-disc"]
FLASHOVER, BROKEN, STRING, MISSING = range(len(NAMES))
DEFECTS = [FLASHOVER, BROKEN, MISSING]
PHOTO_NAMES = NAMES[:MISSING]  # no real training photo is labelled for missing discs
IMGSZ = 832  # the size at which the model predicts
