"""Group embeddings by direction, look at a typical member of each group, and file new ones."""

import numpy as np

import fastcluster_nb as fc

# Stand-ins for np.load("embeddings.npy"): 20 topics in 128 dimensions, with lengths that vary.
rng = np.random.default_rng(0)
topics = rng.integers(20, size=6000)
vectors = rng.normal(size=(20, 128))[topics] + rng.normal(size=(6000, 128))
vectors = (vectors * rng.lognormal(size=(6000, 1))).astype(np.float32)
known, new = vectors[:5000], vectors[5000:]

# Rows need no normalising. Refinement parts the topics that one start leaves merged.
model = fc.KMeans(20, metric="cosine", refine=True, random_state=0).fit(known)
fc.save(model, "topics.npz")

sizes, typical_rows = np.bincount(model.labels_), model.central_members(known)
for cluster in np.argsort(-sizes)[:5]:
    print(f"Cluster {cluster}: {sizes[cluster]} rows, like row {typical_rows[cluster]}")

new_labels = fc.load("topics.npz").predict(new)
