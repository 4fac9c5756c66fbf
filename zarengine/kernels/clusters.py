"""From links between mentions to clusters of them."""

from typing import NamedTuple

import numpy as np

from zarengine.kernels.ragged import roots


class Clusters(NamedTuple):
    """Cluster i has `mentions[bounds[i]:bounds[i + 1]]`, and a referent where `referent[i]` is negative."""

    mentions: np.ndarray
    bounds: np.ndarray
    referent: np.ndarray


def group(parent: np.ndarray, referent: np.ndarray) -> Clusters:
    """Return the trees that have several nodes, or a referent at their root. A root is its own parent."""
    root = roots(parent)
    has_company = np.bincount(root)[root] > 1
    mentions = np.flatnonzero(has_company | (referent < 0))
    mentions = mentions[np.argsort(root[mentions], kind="stable")]
    cluster_roots, starts = np.unique(root[mentions], return_index=True)
    return Clusters(mentions, np.append(starts, len(mentions)), referent[cluster_roots])
