# Our layers in a model of your own: yolo train model=examples/my-yolo11n.yaml data=insulator-demo.yaml
# No row of ours states a channel count. Copy this file to my-yolo11s.yaml and the widths follow.

nc: 80
scales: # depth, width, most channels
  n: [0.50, 0.25, 1024]
  s: [0.50, 0.50, 1024]

backbone:
  - [-1, 1, Conv, [64, 3, 2]]
  - [-1, 1, Conv, [128, 3, 2]]
  - [-1, 1, Conv, [256, 3, 2]]
  - [-1, 2, C3k2, [256, False, 0.25]]
  - [-1, 1, CBAM, []] # 4: P3
  - [-1, 1, Conv, [512, 3, 2]]
  - [-1, 2, C3k2, [512, True]]
  - [-1, 1, MLLA, [4]] # 7: P4, with 4x4 windows
  - [-1, 1, Conv, [1024, 3, 2]]
  - [-1, 1, SPPF, [1024, 5]] # 9: P5

head:
  - [-1, 1, nn.Upsample, [None, 2, nearest]]
  - [[-1, 7], 1, MFCA, []] # in place of Concat
  - [-1, 2, C3k2, [512, False]] # 12
  - [-1, 1, nn.Upsample, [None, 2, nearest]]
  - [[-1, 4], 1, CRC, []]
  - [-1, 2, C3k2, [256, False]]
  - [-1, 1, FPA, []] # 16: this adds ae_loss and an anomaly score
  - [[16, 12, 9], 1, Detect, [nc]]
