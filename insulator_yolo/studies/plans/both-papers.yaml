# Each module of both papers on unseen photos, under one recipe that a CPU can run. See docs/study.md.
#   insulator-yolo study both-papers.yaml --out DIR --only yolo11n

data: insulator-defect.yaml
split: test

# THIS RECIPE IS UNTUNED. It is the five-epoch one of docs/study.md, lengthened to about an hour of one core for
# YOLO11n, with the MLE paper's noise and rotation. Tune it on YOLO11n and on val before any row runs:
#   insulator-yolo study both-papers.yaml --only yolo11n --seeds 1 --split val --out TRIAL lr0=0.004
train:
  epochs: 14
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
  degrees: 10
  hsv_s: 0.4
  noise: 0.01
  close_mosaic: 0
  cache: ram

rows:
  # All eight combinations of SPPELAN, MFCA and MLLA
  yolo11n: {model: yolo11n.yaml, seeds: 3, paper: 0.894}
  sppelan: mle-yolo11n-sppelan.yaml
  mfca: mle-yolo11n-mfca.yaml
  mlla: mle-yolo11n-mlla.yaml
  sppelan-mfca: mle-yolo11n-sppelan-mfca.yaml
  sppelan-mlla: mle-yolo11n-sppelan-mlla.yaml
  mfca-mlla: mle-yolo11n-mfca-mlla.yaml
  mle: {model: mle-yolo11n.yaml, seeds: 3}

  # On EfficientNetV2: with and without CBAM, each with no FPA, with FPA, and with FPA and the autoencoder term
  ae-stock-neck: {model: yolo11n-efficientnetv2.yaml, seeds: 3}
  ae-bare:
    model: ae-yolo-efficientnetv2.yaml
    replace: {"b0, True]": "b0, False]", "FPA, [0.25, 0.1]": "nn.Identity, []"}
  ae-fpa:
    model: ae-yolo-efficientnetv2.yaml
    replace: {"b0, True]": "b0, False]", "{ae: 1.0}": "{ae: 0.0}"}
  ae-fpa-term:
    model: ae-yolo-efficientnetv2.yaml
    replace: {"b0, True]": "b0, False]"}
  ae-cbam:
    model: ae-yolo-efficientnetv2.yaml
    replace: {"FPA, [0.25, 0.1]": "nn.Identity, []"}
  ae-cbam-fpa:
    model: ae-yolo-efficientnetv2.yaml
    replace: {"{ae: 1.0}": "{ae: 0.0}"}
  ae: {model: ae-yolo-efficientnetv2.yaml, seeds: 3, paper: 0.951}
  ae-mobilenetv3: {model: ae-yolo-mobilenetv3.yaml, paper: 0.896}

  # The other baselines, and the fusion of the paper's three
  yolov8n: {model: yolov8n.yaml, paper: 0.893}
  yolov10n: {model: yolov10n.yaml, paper: 0.861}
  yolo26n: {model: yolo26n.yaml, paper: 0.872}
  best-member: {best_of: &members [yolov8n, yolov10n, yolo11n]}
  fused: {fuse: *members, mirror: false}
  fused-mirrored: {fuse: *members}
  fused-photo-boost: {fuse: *members, boost: ae}
  fused-region-boost: {fuse: *members, boost: ae, boost_by: region}

  # The MLE paper's own set
  cplid-yolo11n: {model: yolo11n.yaml, data: cplid.yaml, seeds: 3, paper: 0.877}
  cplid-mle: {model: mle-yolo11n.yaml, data: cplid.yaml, seeds: 3, paper: 0.921}

claims:
  MLE-YOLOv11n beats YOLO11n: {rows: mle, over: yolo11n}
  MLE-YOLOv11n beats YOLO11n on CPLID: {rows: cplid-mle, over: cplid-yolo11n, paper: 0.044}
  SPPELAN helps:
    rows: [sppelan, sppelan-mfca, sppelan-mlla, mle]
    over: [yolo11n, mfca, mlla, mfca-mlla]
  MFCA helps:
    rows: [mfca, sppelan-mfca, mfca-mlla, mle]
    over: [yolo11n, sppelan, mlla, sppelan-mlla]
  MLLA helps:
    rows: [mlla, sppelan-mlla, mfca-mlla, mle]
    over: [yolo11n, sppelan, mfca, sppelan-mfca]

  AE-YOLO beats YOLO11n: {rows: ae, over: yolo11n, paper: 0.057}
  AE-YOLO beats its backbone under a stock neck and head: {rows: ae, over: ae-stock-neck}
  CBAM helps:
    rows: [ae-cbam, ae-cbam-fpa, ae]
    over: [ae-bare, ae-fpa, ae-fpa-term]
  FPA helps:
    rows: [ae-fpa, ae-cbam-fpa]
    over: [ae-bare, ae-cbam]
  The autoencoder term helps:
    rows: [ae-fpa-term, ae]
    over: [ae-fpa, ae-cbam-fpa]
  EfficientNetV2 beats MobileNetV3: {rows: ae, over: ae-mobilenetv3, paper: 0.055}

  Fusion beats its best member: {rows: fused, over: best-member}
  Mirroring helps the fusion: {rows: fused-mirrored, over: fused}
  The boost by photo helps the fusion: {rows: fused-photo-boost, over: fused-mirrored}
  The boost by region helps the fusion: {rows: fused-region-boost, over: fused-mirrored}
