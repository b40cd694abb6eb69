# The default model: MobileNetV4-small, trained to hold up under a detector's crops and to ignore mirroring.
format: 2
model: {name: auto, start: timm/mobilenetv4_conv_small.e2400_r224_in1k, image_size: 96}
objective: {name: mirror_consistency, weight: 2, share: 0.5, after: 0.6}
data: {class_balance: 0.3}
augmentation: {area: [0.7, 1.2], aspect: 1.15, rotation: 15, dim: 0.05, blur: 0.1, jpeg: 0.1, erase: 0.2, mix: 0.2}
optimizer: {learning_rate: 2.0e-3, weight_decay: 0.1, layer_decay: 1, schedule: linear, warmup: 0.03}
training: {epochs: 64, batch_size: 128}
calibration:  # chosen for photos that are not FERPlus's; docs/results.md says how
  lift: {happiness: 0.1, surprise: 0.6, sadness: 0.3, anger: 0.5, disgust: 1.4, fear: 1.1, contempt: 0.2}
  temperature: 0.65
