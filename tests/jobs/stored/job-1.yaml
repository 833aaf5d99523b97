# Two faces that fade in together.
format: 1
driving: footage/take 3.mov
output: renders/010
video: renders/010.mp4
model: fomm
checkpoint: vox-cpk.pth.tar
mode: motion-transfer
device: auto
span: 1-200
frames: 20-60
fps: 29.97
settings:
  opacity: {1: 0, 25: 1}
  relative: false
faces:
  - portrait: Zoë.jpg
    settings:
      face: 1
      holdout: mattes
  - portrait: ben.png
    settings:
      face: 2
      relative: true
      reference: auto
