"""Multi-task multi-view clustering of one linked group with the defaults, line by line."""

import numpy as np
from scipy import sparse
from scipy.linalg import null_space

from .kmeans_variants import unit
from .manifold import as_graph, lle_weights, nearest_others


def _polar(A):
    left, _, right = np.linalg.svd(A, full_matrices=False)
    return left @ right


def _inverse_root(A):
    values, vectors = np.linalg.eigh(A)
    kept = values > 1e-10 * values[-1]
    return vectors[:, kept] / np.sqrt(values[kept]) @ vectors[:, kept].T


def _lowest(A, count):
    return np.linalg.eigh(A)[1][:, :count]


def _mean_unit(A):
    return A / np.sqrt(np.square(A).sum() / len(A))


def scale_view(blocks, is_cosine):
    blocks = [X.toarray() if sparse.issparse(X) else X for X in blocks]
    blocks = [unit(X) if is_cosine else np.asarray(X, np.float64) for X in blocks]
    blocks = [X - X.mean(axis=0) for X in blocks]
    spreads = np.vstack(blocks).std(axis=0)
    return blocks if is_cosine else [X / np.where(spreads > 0, spreads, 1) for X in blocks]


def _scores(tasks, is_cosine):
    F = {}
    for g in dict.fromkeys(g for task in tasks for g in task):
        holders = [t for t, task in enumerate(tasks) if g in task]
        blocks = scale_view([tasks[t][g] for t in holders], is_cosine)
        _, values, axes = np.linalg.svd(stack := np.vstack(blocks), full_matrices=False)
        axes = axes[values**2 > 1e-10 * values[0] ** 2][:100].T * np.sqrt(len(stack)) / values[0]
        F |= {(t, g): X @ axes for t, X in zip(holders, blocks, strict=True)}
    return F


def _view_space(F, n, k, m):
    holders = {g: [t for t, h in F if h == g] for _, g in F}
    views = [[g for u, g in F if u == t] for t in range(len(n))]
    ties, H, G = {g: 300.0 * (len(ts) > 1) for g, ts in holders.items()}, {}, {}
    for (t, g), X in F.items():
        near, eye = nearest_others(X, k[t])[1], np.eye(X.shape[1])
        E = X - as_graph(near, lle_weights(X, X, near, 0.1)) @ X
        H[t, g] = X.T @ X + E.T @ E + 0.5 * n[t] * eye
        G[t, g] = np.linalg.inv(H[t, g] + ties[g] * eye)
    B = []
    for g, ts in holders.items():
        root = _inverse_root(sum(H[t, g] for t in ts))
        B.append(
            np.vstack([F.get((t, g), np.zeros((n[t], len(root)))) for t in range(len(n))]) @ root
        )
    B = np.hstack(B)
    M, objectives = np.split(B @ _lowest(-B.T @ B, m), np.cumsum(n)[:-1]), [np.inf]
    while len(objectives) < 2 or objectives[-2] - objectives[-1] > 1e-4 * objectives[-1]:
        Y = [np.sqrt(len(own)) * _polar(own) for own in M]
        C = {(t, g): X.T @ Y[t] for (t, g), X in F.items()}
        Q = {
            g: np.linalg.solve(
                sum(G[t, g] @ H[t, g] for t in ts), sum(G[t, g] @ C[t, g] for t in ts)
            )
            for g, ts in holders.items()
        }
        P = {(t, g): G[t, g] @ (C[t, g] + ties[g] * Q[g]) for t, g in F}
        objectives.append(sum(n[t] * m - np.vdot(P[t, g], C[t, g]) for t, g in F))
        M = [np.mean([F[t, g] @ P[t, g] for g in own], axis=0) for t, own in enumerate(views)]
    return M, objectives[1:]


def locally_scaled_graph(X, k):
    distances, near = nearest_others(X, k)
    reach = np.maximum(distances[:, -1], 1e-6)
    weights = np.exp(-np.square(distances) / (reach[:, None] * reach[near]))
    S = as_graph(near, np.maximum(weights, 1e-12))
    return (S + S.T) / 2


def join_views(blocks):
    return np.hstack([_mean_unit(X) for X in blocks])


def _smooth(blocks, M, k, is_cosine):
    halves = [(unit if is_cosine else _mean_unit)(half) for half in (join_views(blocks), M)]
    S = locally_scaled_graph(np.hstack(halves), k)
    degrees = S.sum(axis=1)
    M = M - degrees @ M / degrees.sum()
    DU = degrees[:, None] * M @ _inverse_root(M.T @ (degrees[:, None] * M))
    smoothed = np.linalg.solve(np.diag(1001 * degrees) - 1000 * S, DU)
    return smoothed, np.eye(M.shape[1]) - (DU.T @ smoothed + smoothed.T @ DU) / 2


def _task_space(A, q, s):
    def complete(R):
        N = null_space(R.T)
        maps = [np.hstack([R, N @ _lowest(N.T @ a @ N, w - s)]) for a, w in zip(A, q, strict=True)]
        return maps, sum(np.trace(own.T @ a @ own) for own, a in zip(maps, A, strict=True))

    maps, objective = complete(_lowest(sum(A), s))
    objectives = [objective]
    while len(objectives) <= 100:
        R = maps[0][:, :s]
        pull = sum((np.eye(len(a)) - own @ own.T) @ a @ R for own, a in zip(maps, A, strict=True))
        length = np.linalg.norm(pull)
        trials = (
            complete(_polar(R - pull / length / 2**j)) for j in range(1, 21) if length >= 1e-12
        )
        if not (better := next((trial for trial in trials if trial[1] < objectives[-1]), None)):
            break
        maps, objectives = better[0], [*objectives, better[1]]
        if objectives[-2] - objectives[-1] < 1e-4 * (sum(q) - objectives[-1]):
            break
    return maps, objectives


def usual_neighbours(n, c):
    return min(10, max(3, n // (2 * c)), n - 1)


def multiview(tasks, counts, is_cosine=False):
    """Per task, the rows for k-means; and both steps' objectives."""
    F, n = _scores(tasks, is_cosine), [next(iter(task.values())).shape[0] for task in tasks]
    k = list(map(usual_neighbours, n, counts, strict=True))
    m = min(2 * max(counts), min(n) - 1, sum({g: X.shape[1] for (_, g), X in F.items()}.values()))
    M, first = _view_space(F, n, k, m)
    parts = (
        _smooth([F[t, g] for g in task], M[t], k[t], is_cosine) for t, task in enumerate(tasks)
    )
    (smoothed, A), p = zip(*parts, strict=True), [min(m, c - 1) for c in counts]
    s = -(-max(p) // 2)
    maps, second = _task_space(A, [min(m, s + own) for own in p], s)
    rows = []
    for U, R, a, count in zip(smoothed, maps, A, p, strict=True):
        Z = U @ R @ _lowest(R.T @ a @ R, count)
        rows.append(unit(np.column_stack([Z / Z.std(axis=0), np.ones(len(Z))])))
    return rows, first, second
