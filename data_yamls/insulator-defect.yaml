# The AE-YOLO paper's dataset: Zheng, Wu, Zhang, Wang and Xu, Sensors 22(22):8801, 2022. CC BY 4.0.
# 1,600 pictures: 400 photos, each with three flips. Its published split puts flips of one photo on both sides, so
# this uses the unseen-photo split: insulator-defect-split.csv names the val and test photos, and the rest are train.

path: insulator-defect
train: images/train
val: images/val
test: images/test

names:
  0: pollution-flashover
  1: broken
  2: insulator

url: https://ndownloader.figshare.com/files/37587370
download: |
  from insulator_yolo.datasets.download import download

  download(yaml, split="insulator-defect-split.csv")
