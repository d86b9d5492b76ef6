# insulator-n.yaml with a fourth level, at stride 4.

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

  - [-1, 1, nn.Upsample, [None, 2, nearest]]
  - [0, 1, Level, [2]]
  - [[-2, -1], 1, Concat, [1]]
  - [-1, 1, C3k2, [64, False]] # 14: P2

  - [-1, 1, Conv, [64, 3, 2]]
  - [[-1, 10], 1, Concat, [1]]
  - [-1, 1, C3k2, [64, False]] # 17: P3

  - [-1, 1, Conv, [64, 3, 2]]
  - [[-1, 6], 1, Concat, [1]]
  - [-1, 1, C3k2, [128, False]] # 20: P4

  - [-1, 1, Conv, [128, 3, 2]]
  - [[-1, 2], 1, Concat, [1]]
  - [-1, 1, C3k2, [192, True]] # 23: P5

  - [[14, 17, 20, 23], 1, Detect, [nc]]
