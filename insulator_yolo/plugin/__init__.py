"""Everything that changes Ultralytics: `hook` decides when, `patches` lists what."""
