# The MLE-YOLOv11n paper's schedule on IDID, which needs a login to download. It needs a GPU. See docs/study.md.
#   insulator-yolo study mle-paper-idid.yaml --out DIR --device 0,1

data: idid.yaml
split: test
seeds: 3
train:
  epochs: 300
  imgsz: 640
  batch: 32
  nbs: 32
  optimizer: SGD
  momentum: 0.937
  cos_lr: true
  warmup_epochs: 3
  patience: 0
  fliplr: 0.5
  flipud: 0.5
  scale: 0.2
  noise: 0.01
  mosaic: 1.0
  # The paper has these too, but our copy of it lacks their values. The first two are Ultralytics' defaults.
  lr0: 0.01
  weight_decay: 0.0005
  degrees: 10
  mixup: 0.1
  hsv_h: 0
  hsv_s: 0.2
  hsv_v: 0.2

rows:
  yolo11n: {model: yolo11n.yaml, paper: 0.901}
  mle: {model: mle-yolo11n.yaml, paper: 0.953}

claims:
  MLE-YOLOv11n beats YOLO11n: {rows: mle, over: yolo11n, paper: 0.052}
