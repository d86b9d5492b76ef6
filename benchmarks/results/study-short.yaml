# The rows and the recipe of the five-epoch table in docs/study.md. Its raw figures are in study-short.jsonl.
#   insulator-yolo prepare SOURCE --keep-leaks --out published
#   insulator-yolo study benchmarks/results/study-short.yaml --out DIR

data: insulator-defect.yaml
train:
  epochs: 5
  imgsz: 640
  crops: 128
  batch: 2
  nbs: 2
  optimizer: AdamW
  lr0: 0.002
  momentum: 0.9
  weight_decay: 0.01
  cos_lr: true
  warmup_epochs: 0.2
  warmup_bias_lr: 0
  cls: 1.0
  scale: 0.3
  hsv_s: 0.4
  close_mosaic: 0
  cache: ram

rows:
  yolo11n: {model: yolo11n.yaml, seeds: 3, paper: 0.894}
  mle: {model: mle-yolo11n.yaml, seeds: 3, replace: {"5, True]": "5, False]"}}
  yolov8n: {model: yolov8n.yaml, paper: 0.893}
  yolov10n: {model: yolov10n.yaml, paper: 0.861}
  ae: {model: ae-yolo-efficientnetv2.yaml, paper: 0.951}
  best-member: {best_of: &members [yolov8n, yolov10n, yolo11n]}
  fused: {fuse: *members, mirror: false}
  fused-mirrored: {fuse: *members}
  fused-mirrored-boosted: {fuse: *members, boost: ae}
  yolo11n-published-split: {model: yolo11n.yaml, data: published/data.yaml, allow_leaks: true, paper: 0.894}
  yolo11n-whole-photos: {model: yolo11n.yaml, train: {crops: null, rect: true}}

claims:
  MLE-YOLOv11n beats YOLO11n: {rows: mle, over: yolo11n}
  Fusion beats its best member: {rows: fused, over: best-member}
  Mirroring helps the fusion: {rows: fused-mirrored, over: fused}
  The anomaly boost helps the fusion: {rows: fused-mirrored-boosted, over: fused-mirrored}
  AE-YOLO beats YOLO11n: {rows: ae, over: yolo11n}
  The published split flatters YOLO11n: {rows: yolo11n-published-split, over: yolo11n}
  Crops beat whole photos: {rows: yolo11n, over: yolo11n-whole-photos}
