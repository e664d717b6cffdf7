"""The noise meter: simulated scenes and sensors, and the training run."""
