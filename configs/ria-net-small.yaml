# The weights that ship with Facecast. docs/ria-net.md lists their clips and portraits.
model: ria-net
label: RIA-Net small
synthetic_clips: 1000
synthetic_share: 0.6

steps: 6500
batch: 4
rate: 3.0e-3
estimator_rate: 1.0e-4
save_every: 500
precision: bfloat16

perceptual_network: resnet18
perceptual_size: 64
losses: {perceptual: 1, reconstruction: 30, close_up: 0.4, equivariance: 1, mask: 0.01, concentration: 0.1, forecast: 1,
         adversarial: 0, sequence: 0, flow: 30, occlusion: 2}

ria_net:
  estimator: {reduction: 4, backbone_width: 8, backbone_depth: 1, token_width: 32, heads: 2, layers: 2,
              window: 3, anchored: true}
  guided: true
  generator:
    encoder: {width: 8, max_width: 32, levels: 2}
    residual_blocks: 2
    kernel: 3
    motion: {keypoints: 31, stride: 2, kernel: 1, hourglass: {width: 16, max_width: 48, levels: 3}}
  background: {levels: 0}
