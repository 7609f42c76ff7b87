"""Trees in plain Python: a reader of the stored words, and a search of every split."""

import struct

import numpy as np


def columns_of(trees, tree, x):
    """Rows by columns, as one tree sees them."""
    coding, columns = trees.coding, []
    edges = np.split(coding.edges, np.cumsum(coding.edge_counts))
    ranks = np.split(trees.ranks[tree], np.cumsum(coding.slots))
    for i, values in enumerate(x.T):
        if coding.slots[i]:
            slots = np.nan_to_num(values + 1).clip(0, coding.slots[i] - 1)
            codes = ranks[i][slots.astype(int)]
        else:
            codes = np.where(np.isnan(values), 0, np.searchsorted(edges[i], values) + 1)
        columns += [codes, (codes.astype(int) - 1) % 256]
    return np.column_stack(columns)


def words_of(trees, tree):
    return np.split(trees.words, np.cumsum(trees.sizes))[tree].tolist()


def children(words, node, columns, rows):
    """Each link, with the rows that take it."""
    column, cut = divmod(words[node], 256)
    left = columns[rows, column] <= cut
    return (words[node + 1], rows[left]), (words[node + 2], rows[~left])


def leaf_value(trees, tree, words, leaf):
    if trees.outputs <= 2:
        (value,) = struct.unpack("f", struct.pack("I", leaf >> 1 | (leaf & 1) << 31))
        base, scale = trees.scales[tree]
        return [1 - value, value] if trees.outputs == 2 else [base + scale * value]
    shares = np.zeros(trees.outputs)
    if leaf < trees.outputs:
        shares[leaf] = 1
    at = leaf - trees.outputs
    while shares.sum() < 1:
        shares[words[at]] += words[at + 1] / 2**30
        at += 2
    return shares


def predict(trees, x):
    out = np.zeros((len(x), trees.outputs))
    for tree in range(trees.copies):
        words, columns = words_of(trees, tree), columns_of(trees, tree, x)
        waiting = [(0, np.arange(len(x)))]
        while waiting:
            node, rows = waiting.pop()
            for link, taken in children(words, node, columns, rows):
                if link > 0:
                    waiting.append((node + link, taken))
                else:
                    out[taken] += leaf_value(trees, tree, words, ~link)
    return out / trees.copies


def gains(left, y, weight):
    """The fall in squared error for each row of `left`, a mask over the rows of `y`."""
    residuals = weight[:, None] * (y - np.average(y, axis=0, weights=weight))
    squares = ((left @ residuals) ** 2).sum(axis=1)
    return squares / (left @ weight) + squares / (~left @ weight)


def allowed_splits(columns, min_leaf):
    left = np.vstack([codes <= np.unique(codes)[:, None] for codes in columns.T])
    return left[np.minimum(left.sum(axis=1), (~left).sum(axis=1)) >= min_leaf]
