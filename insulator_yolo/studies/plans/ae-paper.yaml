# The AE-YOLO paper's five backbones, baselines and fusion, on unseen photos. It needs a GPU. See docs/study.md.
#   insulator-yolo study ae-paper.yaml --out DIR --device 0,1
# The paper's own split leaks. For that one, add: --data PUBLISHED/data.yaml --allow-leaks

data: insulator-defect.yaml
train:
  # The paper names these, without values but for the size
  imgsz: 640
  fliplr: 0.5
  scale: 0.5
  mosaic: 0
  # It gives no schedule, so this is the MLE paper's, in half batches for the sake of the large backbones
  epochs: 300
  batch: 16
  nbs: 32
  optimizer: SGD
  lr0: 0.01
  momentum: 0.937
  cos_lr: true
  warmup_epochs: 3
  patience: 0

rows:
  # The paper gives its baselines no scale. It has YOLOv7 too, which Ultralytics lacks.
  yolo11n: {model: yolo11n.yaml, seeds: 3, paper: 0.894}
  yolov8n: {model: yolov8n.yaml, paper: 0.893}
  yolov10n: {model: yolov10n.yaml, paper: 0.861}
  yolo26n: {model: yolo26n.yaml, paper: 0.872}
  ae-stock-neck: {model: yolo11n-efficientnetv2.yaml, seeds: 3}
  ae: {model: ae-yolo-efficientnetv2.yaml, seeds: 3, paper: 0.951}
  ae-mobilenetv3: {model: ae-yolo-mobilenetv3.yaml, paper: 0.896}
  ae-resnet50: {model: ae-yolo-resnet50.yaml, paper: 0.908}
  ae-densenet201: {model: ae-yolo-densenet201.yaml, paper: 0.927}
  ae-convnext-tiny: {model: ae-yolo-convnext-tiny.yaml, paper: 0.940}
  best-member: {best_of: &members [yolov8n, yolov10n, yolo11n]}
  fused: {fuse: *members, mirror: false}
  fused-mirrored: {fuse: *members}
  fused-photo-boost: {fuse: *members, boost: ae}

claims:
  AE-YOLO beats YOLO11n: {rows: ae, over: yolo11n, paper: 0.057}
  AE-YOLO beats its backbone under a stock neck and head: {rows: ae, over: ae-stock-neck}
  On MobileNetV3 it beats YOLO11n: {rows: ae-mobilenetv3, over: yolo11n, paper: 0.002}
  On ResNet50 it beats YOLO11n: {rows: ae-resnet50, over: yolo11n, paper: 0.014}
  On DenseNet201 it beats YOLO11n: {rows: ae-densenet201, over: yolo11n, paper: 0.033}
  On ConvNeXt-Tiny it beats YOLO11n: {rows: ae-convnext-tiny, over: yolo11n, paper: 0.046}
  Fusion beats its best member: {rows: fused, over: best-member}
  Mirroring helps the fusion: {rows: fused-mirrored, over: fused}
  The boost by photo helps the fusion: {rows: fused-photo-boost, over: fused-mirrored}
