"""Videos: decoding, telemetry, tracking, and annotated copies."""
