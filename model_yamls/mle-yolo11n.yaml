# MLE-YOLOv11n: YOLO11n with SPPELAN, MFCA and MLLA.
# Rows keep YOLO11's numbers, so that its weights transfer. See docs/models.md.

nc: 80
scales: # depth, width, most channels
  n: [0.50, 0.25, 1024]
  s: [0.50, 0.50, 1024]
  m: [0.50, 1.00, 512]

backbone:
  # [from, repeats, module, arguments]
  - [-1, 1, Conv, [64, 3, 2]] # 0
  - [-1, 1, Conv, [128, 3, 2]]
  - [-1, 2, C3k2, [256, False, 0.25]]
  - [-1, 1, Conv, [256, 3, 2]]
  - [-1, 2, C3k2, [512, False, 0.25]] # 4: P3
  - [-1, 1, Conv, [512, 3, 2]]
  - [-1, 2, C3k2, [512, True]] # 6: P4
  - [-1, 1, Conv, [1024, 3, 2]]
  - [-1, 2, C3k2, [1024, True]]
  - [-1, 1, SPPELAN, [1024, 192, 5]] # the hidden width is not scaled: 192 suits n, and 384 s and m
  - [-1, 2, C2PSA, [1024]] # 10: P5

head:
  - [-1, 1, nn.Upsample, [None, 2, nearest]]
  - [[-1, 6], 1, MFCA, [0.1, 5, True]] # FEM's residual scale and dilation, and whether its fourth branch is linear
  - [-1, 2, C3k2, [512, False]] # 13

  - [-1, 1, nn.Upsample, [None, 2, nearest]]
  - [[-1, 4], 1, MFCA, [0.1, 5, True]]
  - [-1, 2, C3k2, [256, False]] # 16: P3

  - [-1, 1, Conv, [256, 3, 2]]
  - [[-1, 13, 6], 1, MFCA, [0.1, 5, True]]
  - [-1, 2, C3k2, [512, False]] # 19: P4

  - [-1, 1, Conv, [512, 3, 2]]
  - [[-1, 10], 1, Concat, [1]]
  - [-1, 2, C3k2, [1024, True]] # 22: P5

  - [[16, 19, 22], 1, MLLADetect, [nc, 8]] # MLLA's window
