# The settings of the paper and of its authors' code; docs/mimic.md says which is which.
format: 2
model: {name: mimic, start: facebook/vit-mae-base, image_size: 224}
objective: {name: mscl, weight: 0.1, temperature: 0.07, threshold: 0.5}
data: {labels: majority}
augmentation:
  views: 2
  area: [0.2, 1.0]
  aspect: 1.333
  rotation: 0
  shift: 0
  jitter: 0.8
  saturation: 0.4
  hue: 0.1
  grey: 0.2
  erase: 0
  mix: 1.0
optimizer: {learning_rate: 1.0e-4, layer_decay: 0.75, warmup: 0.05}
training: {epochs: 100, batch_size: 64}
calibration: {enabled: false}
