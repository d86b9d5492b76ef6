"""The part of a JPEG file that is the picture, and whether it is whole."""

import re
import subprocess
import sys

START = b"\xff\xd8"
END = b"\xff\xd9"
SEGMENT = re.compile(rb"\xff(?P<marker>[^\x00\xff])(?P<length>..)", re.DOTALL)
START_OF_SCAN = 0xDA
METADATA_MARKERS = {*range(0xE0, 0xF0), 0xFE}  # the application segments, and a comment
BLANK_RUN = 256  # bytes. A lost sector of a memory card has 512 or more.

# libjpeg decodes past any damage, and says so only on the standard error of the process that it is in.
DECODE_SCRIPT = """
import sys, cv2, numpy
cv2.imdecode(numpy.frombuffer(sys.stdin.buffer.read(), "uint8"), cv2.IMREAD_REDUCED_GRAYSCALE_8)
"""
LEFT_OVER_BYTES = re.compile(r"(\d+) extraneous bytes before marker 0xd9")
READ_AHEAD = 16  # bytes that the decoder may take beyond those that it needs


def image_data(file: bytes) -> bytes:
    """Strip a JPEG of its metadata, and of the previews that follow the picture.

    Args:
        file: The JPEG's bytes, whole or cut off.

    Returns:
        A JPEG that decodes to the same pixels.
    """
    kept = [START]
    position = len(START)
    while segment := SEGMENT.search(file, position):
        marker = ord(segment["marker"])
        position = segment.start("length") + int.from_bytes(segment["length"])
        if marker == START_OF_SCAN:
            end_marker = file.find(END, position)
            picture_end = end_marker + len(END) if end_marker > 0 else len(file)
            kept.append(file[segment.start() : picture_end])
            break
        if marker not in METADATA_MARKERS:
            kept.append(file[segment.start() : position])
    return b"".join(kept)


def has_lost_block(data: bytes) -> bool:
    """Tell whether part of a JPEG has been overwritten with blank bytes, as a failing card does.

    A flat sky can compress to such a run too, so the decoder is asked whether the data still add up to the picture.

    Args:
        data: The JPEG's `image_data`.

    Returns:
        Whether part of the picture is lost.
    """
    has_blank_run = b"\x00" * BLANK_RUN in data or b"\xff" * BLANK_RUN in data
    if not has_blank_run:
        return False
    decoder = subprocess.run([sys.executable, "-c", DECODE_SCRIPT], input=data, capture_output=True)
    complaint = decoder.stderr.decode("latin-1")
    if left_over := LEFT_OVER_BYTES.search(complaint):
        scan = data.removesuffix(END)
        padding = len(scan) - len(scan.rstrip(b"\x00"))  # which some cameras add
        return abs(int(left_over[1]) - padding) > READ_AHEAD
    return "Corrupt JPEG data" in complaint or not data.endswith(END)
