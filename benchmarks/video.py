"""`inspect` on a clip that pans over a photo, beside `yolo track` with the same weights on OpenVINO.

Usage: python benchmarks/video.py PHOTO [--model M.pt] [--clips DIR] [--parts speed findings memory]

Clips are H.264 at 30 frames a second, 30 Mbit/s at 1080p and 100 at 4K, as drones record. The photo lies on a blurred
enlargement of itself, and the camera pans from one side of it to the other. Commands are timed from start to exit.
"""

import argparse
import shutil
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from machine import describe, run_command
from PIL import Image, ImageFilter, ImageOps
from ultralytics import YOLO

from insulator_yolo import inspect
from insulator_yolo.files.pictures import read_picture
from insulator_yolo.files.shipped import user_or_shipped


def scene(photo: Path, height: int) -> Image.Image:
    picture, width = read_picture(photo), height * 16 // 9
    world = picture.reduce(8).filter(ImageFilter.GaussianBlur(12)).resize((2 * width, height))
    picture = ImageOps.contain(picture, (width, height))
    world.paste(picture, (width - picture.width // 2, (height - picture.height) // 2))
    return world


def pan(photo: Path, file: Path, height: int) -> Path:
    if not file.exists():
        world, width = np.asarray(scene(photo, height)), height * 16 // 9
        with av.open(str(file), "w") as output:
            options = {"preset": "superfast", "g": "30", "bf": "0"}
            stream = output.add_stream("libx264", 30, options, bit_rate=int({1080: 30e6, 2160: 100e6}[height]))
            stream.codec_context.width, stream.codec_context.height = width, height
            for left in np.linspace(0, width, 600, dtype=int):
                output.mux(stream.encode(av.VideoFrame.from_ndarray(world[:, left : left + width], format="rgb24")))
            output.mux(stream.encode())
    return file


def looped(source: Path, file: Path, times: int) -> Path:
    """The same packets again and again, with no new encoding."""
    with av.open(str(file), "w") as output:
        for turn in range(times):
            with av.open(str(source)) as clip:
                old = clip.streams.video[0]
                stream = output.streams[0] if turn else output.add_stream_from_template(old)
                for packet in filter(lambda packet: packet.size, clip.demux(old)):
                    packet.pts, packet.dts = (time + turn * old.duration for time in (packet.pts, packet.dts))
                    packet.stream = stream
                    output.mux(packet)
    return file


def main(photo: Path, model: str, clips: Path, parts: list[str]) -> None:
    clips.mkdir(parents=True, exist_ok=True)
    small, large = (pan(photo, clips / f"{photo.stem}-{height}.mp4", height) for height in (1080, 2160))
    print(describe())
    with TemporaryDirectory() as scratch:

        def run(clip: Path, *options: object) -> tuple[float, float]:
            return run_command(
                "insulator-yolo", "inspect", clip, "--model", model, "--out", f"{scratch}/{clip.stem}", *options
            )

        scene(photo, 1080).crop((960, 0, 2880, 1080)).save(still := Path(scratch, "still.png"))
        found = inspect(still, f"{scratch}/still", model).findings  # this also caches the export
        if "speed" in parts:
            print(f"inspect: {run(small)[0]:.1f} s at 1080p, and {run(large)[0]:.1f} s at 4K")
            weights = YOLO(shutil.copy(user_or_shipped(model), scratch))
            size = [-(-weights.overrides["imgsz"] * 9 // 16 // 32) * 32, weights.overrides["imgsz"]]
            options = [f"model={weights.export(format='openvino', imgsz=size)}", f"source={small}", f"imgsz={size}"]
            options += ["save=False", "verbose=False", f"project={scratch}"]
            for stride in (1, 15):
                seconds, _ = run_command("yolo", "track", *options, f"vid_stride={stride}")
                print(f"yolo track, vid_stride={stride}: {seconds:.1f} s")
        if "findings" in parts:
            for name, rows in (("still", found), ("pan", inspect(small, f"{scratch}/{small.stem}", model).findings)):
                print(name, dict(Counter(row["class"] for row in rows)), sorted(round(row["score"], 2) for row in rows))
        if "memory" in parts:
            for minutes in (1, 10):
                peak = run(looped(small, Path(scratch, f"{minutes}.mp4"), 3 * minutes), "--rate", 0.5)[1]
                print(f"{minutes} min at --rate 0.5: {peak:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path)
    parser.add_argument("--model", default="insulator-n.pt")
    parser.add_argument("--clips", type=Path, default=Path("runs/clips"))
    parser.add_argument("--parts", nargs="*", default=["speed", "findings", "memory"])
    main(**vars(parser.parse_args()))
