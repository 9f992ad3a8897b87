"""Reduce a photo to 64 colours, and write it as a palette PNG. Needs Pillow."""

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_image

import fastcluster_nb as fc

photo = load_sample_image("china.jpg")
pixels = photo.reshape(-1, 3).astype(np.float32)

model = fc.KMeans(n_clusters=64, random_state=0).fit(pixels)

image = Image.fromarray(model.labels_.reshape(photo.shape[:2]).astype(np.uint8))
image.putpalette(model.cluster_centers_.round().astype(np.uint8).tobytes())
image.save("quantised.png")
print(f"Root mean square error: {np.sqrt(model.inertia_ / pixels.size):.1f} of 255")
