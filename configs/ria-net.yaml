# RIA-Net at the paper's size, which is the default, for a GPU. See docs/training.md.
model: ria-net
steps: 500000
batch: 8
workers: 4
