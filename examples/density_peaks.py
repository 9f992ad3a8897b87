"""Read the centres off the decision graph, and label clusters that are not round."""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import make_blobs

import fastcluster_nb as fc

X, truth = make_blobs([1500, 900, 600], centers=[[0, 0], [0, 8], [9, 4]], random_state=0)
X[truth == 0] *= [3, 0.7]
X[truth == 0, 1] += 0.06 * X[truth == 0, 0] ** 2 - 3

model = fc.DensityPeaks().fit(X)  # The costly step, done once.

figure, (left, right) = pyplot.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
# In the graph, three rows stand apart: dense, and far from anything denser.
model.select_centers(min_density=20, min_delta=4)
fc.plot.decision_graph(model, ax=left)
fc.plot.clusters(model, X, ax=right)
figure.savefig("density_peaks.png")

labels = np.where(model.halo_, -1, model.labels_)
print(f"Centres at rows {model.center_indices_}; {model.halo_.sum()} rows in the halo")
