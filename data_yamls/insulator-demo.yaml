# A small set of drawn insulators, made on first use with no download. It shows that training works, and no more.

path: insulator-demo
train: images/train
val: images/val
test: images/test

names:
  0: pollution-flashover
  1: broken
  2: insulator

download: |
  from insulator_yolo.datasets.demo import draw_demo

  draw_demo(yaml["path"])
