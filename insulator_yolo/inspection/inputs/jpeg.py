"""The part of a JPEG file that is the picture, and whether it is whole."""

import re
import subprocess
import sys

START, END = b"\xff\xd8", b"\xff\xd9"
SEGMENT = re.compile(rb"\xff([^\x00\xff])(..)", re.DOTALL)  # its marker and its length
START_OF_SCAN, COMMENT, APPLICATION = 0xDA, 0xFE, range(0xE0, 0xF0)
BLANK_RUN = 256  # bytes. A lost sector of a memory card has 512 or more.

# libjpeg decodes past any damage, and says so only on the standard error of the process that it is in.
DECODE = """
import sys, cv2, numpy
cv2.imdecode(numpy.frombuffer(sys.stdin.buffer.read(), "uint8"), cv2.IMREAD_REDUCED_GRAYSCALE_8)
"""
LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0xd9")
READ_AHEAD = 16  # bytes that the decoder may take beyond those that it needs


def image_data(file: bytes) -> bytes:
    """A JPEG without its metadata, and without the previews that follow the picture. It still decodes."""
    kept, position = [START], len(START)
    while segment := SEGMENT.search(file, position):
        marker = segment[1][0]
        position = segment.start(2) + int.from_bytes(segment[2])
        if marker == START_OF_SCAN:
            end = file.find(END, position)
            kept.append(file[segment.start() : end + len(END) if end > 0 else None])
            break
        if marker != COMMENT and marker not in APPLICATION:
            kept.append(file[segment.start() : position])
    return b"".join(kept)


def has_lost_block(data: bytes) -> bool:
    """Whether part of a JPEG's `image_data` has been overwritten with blank bytes, as a failing card does.

    A flat sky can compress to such a run too, so the decoder is asked whether the data still add up to the picture.
    """
    if b"\x00" * BLANK_RUN not in data and b"\xff" * BLANK_RUN not in data:
        return False
    complaint = subprocess.run([sys.executable, "-c", DECODE], input=data, capture_output=True).stderr.decode("latin-1")
    if left_over := LEFT_OVER.search(complaint):
        scan = data.removesuffix(END)
        padding = len(scan) - len(scan.rstrip(b"\x00"))  # which some cameras add
        return abs(int(left_over[1]) - padding) > READ_AHEAD
    return "Corrupt JPEG data" in complaint or not data.endswith(END)
