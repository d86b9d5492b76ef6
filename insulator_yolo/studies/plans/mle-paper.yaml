# The MLE-YOLOv11n paper's schedule, ablation and sensitivity table on CPLID. It needs a GPU. See docs/study.md.
#   insulator-yolo study mle-paper.yaml --out DIR --device 0,1

data: cplid.yaml
split: test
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
  yolo11n: {model: yolo11n.yaml, seeds: 3, paper: 0.877}
  yolov8n: {model: yolov8n.yaml, paper: 0.862}
  sppelan: mle-yolo11n-sppelan.yaml
  mfca: mle-yolo11n-mfca.yaml
  mlla: mle-yolo11n-mlla.yaml
  sppelan-mfca: mle-yolo11n-sppelan-mfca.yaml
  sppelan-mlla: mle-yolo11n-sppelan-mlla.yaml
  mfca-mlla: mle-yolo11n-mfca-mlla.yaml
  mle: {model: mle-yolo11n.yaml, seeds: 3, paper: 0.921}

  # The paper scores these on val. The two scales are our choice, since our copy lacks its values.
  scale-0.05: {model: mle-yolo11n.yaml, replace: {"[0.1, 5,": "[0.05, 5,"}}
  scale-0.2: {model: mle-yolo11n.yaml, replace: {"[0.1, 5,": "[0.2, 5,"}}
  dilation-3: {model: mle-yolo11n.yaml, replace: {"[0.1, 5,": "[0.1, 3,"}, paper: 0.914}
  dilation-7: {model: mle-yolo11n.yaml, replace: {"[0.1, 5,": "[0.1, 7,"}, paper: 0.918}
  window-4: {model: mle-yolo11n.yaml, replace: {"[nc, 8]": "[nc, 4]"}, paper: 0.916}
  window-16: {model: mle-yolo11n.yaml, replace: {"[nc, 8]": "[nc, 16]"}, paper: 0.919}

claims:
  MLE-YOLOv11n beats YOLO11n: {rows: mle, over: yolo11n, paper: 0.044}
  SPPELAN helps:
    rows: [sppelan, sppelan-mfca, sppelan-mlla, mle]
    over: [yolo11n, mfca, mlla, mfca-mlla]
  MFCA helps:
    rows: [mfca, sppelan-mfca, mfca-mlla, mle]
    over: [yolo11n, sppelan, mlla, sppelan-mlla]
  MLLA helps:
    rows: [mlla, sppelan-mlla, mfca-mlla, mle]
    over: [yolo11n, sppelan, mfca, sppelan-mfca]
  A scale of 0.1 beats its neighbours: {rows: mle, over: [scale-0.05, scale-0.2]}
  A dilation of 5 beats its neighbours: {rows: mle, over: [dilation-3, dilation-7], paper: 0.005}
  A window of 8 beats its neighbours: {rows: mle, over: [window-4, window-16], paper: 0.0035}
