# AE-YOLO's backbone under YOLO11n's neck and head, with no CBAM and no FPA. It is the baseline that tells what
# AE-YOLO's own parts add to its ImageNet weights. See docs/models.md.

nc: 80
backbone_lr: 0.3 # the ImageNet layers' learning rate, as a share of the others'
scales: # depth, width, most channels
  n: [0.50, 0.25, 1024]

backbone:
  # [from, repeats, module, arguments]
  - [-1, 1, TimmBackbone, [tf_efficientnetv2_b0, False]] # 0

head:
  - [0, 1, Level, [5]] # 1

  - [-1, 1, nn.Upsample, [None, 2, nearest]]
  - [0, 1, Level, [4]]
  - [[-2, -1], 1, Concat, [1]]
  - [-1, 2, C3k2, [512, False]] # 5

  - [-1, 1, nn.Upsample, [None, 2, nearest]]
  - [0, 1, Level, [3]]
  - [[-2, -1], 1, Concat, [1]]
  - [-1, 2, C3k2, [256, False]] # 9: P3

  - [-1, 1, Conv, [256, 3, 2]]
  - [[-1, 5], 1, Concat, [1]]
  - [-1, 2, C3k2, [512, False]] # 12: P4

  - [-1, 1, Conv, [512, 3, 2]]
  - [[-1, 1], 1, Concat, [1]]
  - [-1, 2, C3k2, [1024, True]] # 15: P5

  - [[9, 12, 15], 1, Detect, [nc]]
