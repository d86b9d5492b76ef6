# EPRI's Insulator Defect Image Dataset (IDID), on IEEE DataPort. `insulator` is a whole string, and the rest are discs.

path: idid
train: images/train
val: images/val
test: images/test

names:
  0: pollution-flashover
  1: broken
  2: insulator
  3: good

download: |
  from insulator_yolo import InputError

  raise InputError(
      "IDID needs a login, so it cannot download itself. Sign in at https://ieee-dataport.org, download the training "
      f"zip of EPRI's Insulator Defect Image Dataset, then run: insulator-yolo prepare THAT.zip --out {yaml['path']}"
  )
