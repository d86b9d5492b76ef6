# CPLID: Tao, Zhang, Wang, Liu, Zhang and Xu, IEEE Trans. SMC: Systems, 2018. Photos by the State Grid Corporation of
# China. It states no licence and asks for a citation.
# Its defective pictures are a few cut-outs pasted on many backgrounds, so defect AP on any split of it is too high.

path: cplid
train: images/train
val: images/val
test: images/test

names:
  0: defect
  1: insulator

url: https://github.com/InsulatorData/InsulatorDataSet/archive/refs/heads/master.zip
download: |
  from insulator_yolo.datasets.download import download

  download(yaml)
