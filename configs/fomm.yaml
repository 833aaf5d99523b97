# FOMM at the size of the published VoxCeleb model, with its losses. See docs/training.md.
model: fomm
steps: 500000
batch: 8
workers: 4
losses: {reconstruction: 0, mask: 0, concentration: 0, adversarial: 0, sequence: 0}
