# Run it with `weir start training`, while `weir node config/training.yaml --label gpu` hosts it.
name: training
params: {MODEL: small}
tasks:
  prepare: {run: echo "preparing $MODEL"}
  train: {run: echo "training $MODEL", needs: prepare, on: gpu}
  publish: {run: echo "publishing $MODEL", needs: train}
