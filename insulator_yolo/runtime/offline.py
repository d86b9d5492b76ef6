"""Keeping the libraries that we run from reporting home."""

import os


def stay_offline() -> None:
    """Stop analytics, update checks and automatic installs. Each library reads its variable on import."""
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")
    os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", ORT_DISABLE_TELEMETRY="1", RAY_USAGE_STATS_ENABLED="0")
