# AE-YOLO on DenseNet201. See docs/models.md.

nc: 80
loss: {ae: 1.0} # also box, cls, objectness, focal_alpha, focal_gamma, variance and l2
backbone_lr: 0.3 # the ImageNet layers' learning rate, as a share of the others'
anchors: # w, h in pixels
  - [20, 20, 36, 18, 18, 36] # P3
  - [64, 64, 128, 40, 40, 128] # P4
  - [224, 224, 400, 100, 100, 320] # P5

backbone:
  # [from, repeats, module, arguments]
  - [-1, 1, TimmBackbone, [densenet201, True]] # 0: the timm name, and whether CBAM follows each stage

head:
  # Top-down. To take an FPA out and keep the row numbers, write [-1, 1, nn.Identity, []] in its place.
  - [0, 1, Level, [5]]
  - [-1, 1, Conv, [128, 1]]
  - [-1, 1, FPA, [0.25, 0.1]] # 3: the code's ratio and the starting alpha

  - [-1, 1, nn.Upsample, [None, 2, nearest]] # 4
  - [0, 1, Level, [4]]
  - [-1, 1, Conv, [128, 1]]
  - [[-1, 4], 1, Sum, []]
  - [-1, 1, Conv, [128, 3]]
  - [-1, 1, FPA, [0.25, 0.1]] # 9

  - [-1, 1, nn.Upsample, [None, 2, nearest]] # 10
  - [0, 1, Level, [3]]
  - [-1, 1, Conv, [128, 1]]
  - [[-1, 10], 1, Sum, []]
  - [-1, 1, Conv, [128, 3]]
  - [-1, 1, FPA, [0.25, 0.1]] # 15: P3

  # Bottom-up
  - [-1, 1, Conv, [128, 3, 2]]
  - [[-1, 9], 1, Concat, [1]]
  - [-1, 1, Conv, [128, 1]] # 18: P4

  - [-1, 1, Conv, [128, 3, 2]]
  - [[-1, 3], 1, Concat, [1]]
  - [-1, 1, Conv, [128, 1]] # 21: P5

  - [[15, 18, 21], 1, AnchorDetect, [nc, anchors]]
