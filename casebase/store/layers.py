"""Changes in layers, the newest first. A new state shares most of its layers with the one before."""

from collections.abc import Callable

from casebase.store.documents import Changes, Entry

Layers = tuple[Changes, ...]
_RATIO = 8


def stacked(top: Changes, below: Layers) -> Layers:
    """The layers after further changes. The dict ``top`` becomes part of the result."""
    # Each layer stays several times the size of the one above, so there are few, and merging is rare.
    while below and len(below[0]) < _RATIO * len(top):
        top, below = below[0] | top, below[1:]
    return (top, *below)


def merged(layers: Layers, without: Layers = ()) -> Changes:
    """The ``layers`` as one, leaving out those that are also among ``without``."""
    shared = set(map(id, without))
    result: Changes = {}
    for layer in reversed(layers):
        if id(layer) not in shared:
            result = result | layer if result else layer
    return result


def difference(new: Layers, old: Layers, entry: Callable[[int], Entry]) -> Changes:
    """What would turn ``old`` into ``new``, found without the layers that they share. ``entry`` reads ``new``."""
    if new is old:
        return {}
    ours, theirs = merged(new, without=old), merged(old, without=new)
    if not theirs:
        return ours
    changes = {key: each for key, each in ours.items() if theirs.get(key) is not each}
    return changes | {key: entry(key) for key in theirs.keys() - ours.keys()}
