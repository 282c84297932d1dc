"""Grouping unknown faces into likely individuals, so that a person names a group once."""

import heapq
from collections.abc import Hashable, Sequence
from collections.abc import Set as AbstractSet

import faiss
import numpy as np

from panthoot_core.vision.boxes import Floats

NEIGHBOURS = 10


def discover(vectors: Floats, frames: Sequence[AbstractSet[Hashable]], threshold: float) -> list[list[int]]:
    """Groups of two or more rows, largest first. Rows that share one of their `frames` stay apart.

    This is average linkage, which favours purity: a face joins a group only if it is like the group as a
    whole. Only groups that hold near neighbours are compared, so memory is linear in the number of faces.
    """
    if len(vectors) < 2:
        return []
    cosines, nearest = faiss.knn(vectors, vectors, min(NEIGHBOURS + 1, len(vectors)), faiss.METRIC_INNER_PRODUCT)
    members = {row: [row] for row in range(len(vectors))}
    means = dict(enumerate(vectors))
    seen_in = {row: set(frames[row]) for row in members}
    neighbours: dict[int, set[int]] = {row: set() for row in members}
    queue = []
    for row, place in np.argwhere(cosines >= threshold).tolist():
        if (other := int(nearest[row, place])) != row:
            neighbours[row].add(other)
            neighbours[other].add(row)
            queue.append((-float(cosines[row, place]), row, other))
    heapq.heapify(queue)

    merged = len(vectors)
    while queue:
        _, one, other = heapq.heappop(queue)
        if one not in members or other not in members or seen_in[one] & seen_in[other]:
            continue
        # The mean cosine between two groups is the dot product of their mean vectors.
        sizes = len(members[one]), len(members[other])
        means[merged] = (means.pop(one) * sizes[0] + means.pop(other) * sizes[1]) / sum(sizes)
        members[merged] = members.pop(one) + members.pop(other)
        seen_in[merged] = seen_in.pop(one) | seen_in.pop(other)
        neighbours[merged] = (neighbours.pop(one) | neighbours.pop(other)) & members.keys()
        for near in neighbours[merged]:
            neighbours[near].add(merged)
            if (cosine := float(means[merged] @ means[near])) >= threshold:
                heapq.heappush(queue, (-cosine, merged, near))
        merged += 1
    return sorted((sorted(group) for group in members.values() if len(group) > 1), key=len, reverse=True)
