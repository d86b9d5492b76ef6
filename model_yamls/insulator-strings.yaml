# The string finder that ships beside insulator-n.pt. It gives each string as a box turned along its axis.

nc: 1

backbone:
  # [from, repeats, module, arguments]
  - [-1, 1, TimmBackbone, [mobilenetv4_conv_small, False]] # 0

head:
  - [0, 1, Level, [5]]
  - [-1, 1, Conv, [96, 1]]
  - [-1, 1, SPPF, [96, 5]] # 3

  - [-1, 1, nn.Upsample, [None, 2, nearest]]
  - [0, 1, Level, [4]]
  - [[-2, -1], 1, Concat, [1]]
  - [-1, 1, C3k2, [64, False]] # 7

  - [-1, 1, Conv, [64, 3, 2]]
  - [[-1, 3], 1, Concat, [1]]
  - [-1, 1, C3k2, [96, True]] # 10: P5

  - [-1, 1, nn.Upsample, [None, 2, nearest]]
  - [[-1, 7], 1, Concat, [1]]
  - [-1, 1, C3k2, [64, True]] # 13: P4

  - [-1, 1, Conv, [32, 1]]
  - [-1, 1, nn.Upsample, [None, 2, nearest]]
  - [0, 1, Level, [3]]
  - [[-2, -1], 1, Concat, [1]]
  - [-1, 1, Conv, [32, 3]] # 18: P3

  - [[18, 13, 10], 1, OBB, [nc, 1]]
