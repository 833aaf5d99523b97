# The second stage of the weights that ship: many more faces, from `portraits`. Set `checkpoint` to the first's.
model: ria-net
label: RIA-Net small
synthetic_clips: 300
synthetic_share: 0.6

steps: 900
batch: 4
rate: 1.0e-3
estimator_rate: 3.0e-5
save_every: 300

perceptual_network: resnet18
perceptual_size: 64
losses: {perceptual: 1, reconstruction: 30, close_up: 0.4, equivariance: 1, mask: 0.01, concentration: 0.1, forecast: 1,
         adversarial: 0, sequence: 0, flow: 30, occlusion: 2}
