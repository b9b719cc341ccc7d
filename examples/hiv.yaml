# ptgeo train --config examples/hiv.yaml
# There are few actives, and the test scaffolds are new, so the model is shallow and drops much.
data: hiv
model: schur
epochs: 20
lr: 0.01
weight_decay: 0.01
ema: 0.998
settle: 0
set:
  layers: 2
  residual: true
  block_dropout: 0.3
  dropout: 0.5
