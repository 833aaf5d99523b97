# The refiner that ships with Facecast.
model: refiner
steps: 1000
batch: 16
rate: 5.0e-3
save_every: 500
losses: {reconstruction: 100}
