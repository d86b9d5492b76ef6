# The shipped model: an ImageNet EfficientNetV2-B0 under a neck and head of YOLO11n's kind. See docs/model-card.md.

nc: 3
backbone_lr: 0.3 # the ImageNet layers' learning rate, as a share of the others'

backbone:
  # [from, repeats, module, arguments]
  - [-1, 1, TimmBackbone, [tf_efficientnetv2_b0, False]] # 0

head:
  - [0, 1, Level, [5]]
  - [-1, 1, SPPF, [192, 5]] # 2

  - [-1, 1, nn.Upsample, [None, 2, nearest]]
  - [0, 1, Level, [4]]
  - [[-2, -1], 1, Concat, [1]]
  - [-1, 1, C3k2, [128, False]] # 6

  - [-1, 1, nn.Upsample, [None, 2, nearest]]
  - [0, 1, Level, [3]]
  - [[-2, -1], 1, Concat, [1]]
  - [-1, 1, C3k2, [64, False]] # 10: P3

  - [-1, 1, Conv, [64, 3, 2]]
  - [[-1, 6], 1, Concat, [1]]
  - [-1, 1, C3k2, [128, False]] # 13: P4

  - [-1, 1, Conv, [128, 3, 2]]
  - [[-1, 2], 1, Concat, [1]]
  - [-1, 1, C3k2, [192, True]] # 16: P5

  - [[10, 13, 16], 1, Detect, [nc]]
