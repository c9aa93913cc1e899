"""How indexes find out which cases have changed since they last looked."""

from collections import deque
from itertools import islice

import numpy as np

from casebase.arrays import with_room


class Feed:
    """A fingerprint of each case by id (0 where there is none), and the ids that changed lately.

    Fingerprints depend on content alone. So whatever remembers the ones it was built from can catch up
    after any history: another process's writes, a restored backup, an edit by hand.
    """

    def __init__(self, fingerprints: np.ndarray | None = None) -> None:
        self.fingerprints = np.zeros(1, np.uint64) if fingerprints is None else fingerprints
        self.size = int(np.count_nonzero(self.fingerprints))  # the number of cases
        self.revision = 0
        self.recent: deque[np.ndarray] = deque(maxlen=256)

    def holds(self, ids: np.ndarray) -> np.ndarray:
        """For each of ``ids``, whether it is a current case."""
        return self.fingerprints[np.where(ids < len(self.fingerprints), ids, 0)] != 0

    def changes_since(self, seen: np.ndarray) -> int:
        """How many cases were added, changed or removed since the fingerprints were those ``seen``."""
        shorter, longer = sorted((self.fingerprints, seen), key=len)
        return int(
            np.count_nonzero(shorter != longer[: len(shorter)]) + np.count_nonzero(longer[len(shorter) :])
        )

    def publish(self, ids: np.ndarray, fingerprints: np.ndarray) -> None:
        """Announce a change to these ids, which are distinct and in order."""
        self.fingerprints = with_room(self.fingerprints, int(ids.max(initial=0)) + 1)
        self.size += int(np.count_nonzero(fingerprints) - np.count_nonzero(self.fingerprints[ids]))
        self.fingerprints[ids] = fingerprints
        self.recent.append(ids)
        self.revision += 1


class Follower:
    """Tracks a feed on behalf of something that was built from the fingerprints ``seen``."""

    def __init__(self, feed: Feed, seen: np.ndarray | None = None) -> None:
        self.feed = feed
        self.seen = np.zeros(1, np.uint64) if seen is None else seen
        self._revision = -1

    @property
    def behind(self) -> bool:
        """Whether the feed has published anything since `caught_up`."""
        return self._revision != self.feed.revision

    def pending(self) -> np.ndarray:
        """The ids whose case was added, changed or removed, in order."""
        feed = self.feed
        self.seen = with_room(self.seen, len(feed.fingerprints))
        missed = feed.revision - self._revision
        if self._revision < 0 or not 0 < missed <= len(feed.recent):
            feed.fingerprints = with_room(feed.fingerprints, int(self.seen.nonzero()[0].max(initial=0)) + 1)
            shared = min(len(self.seen), len(feed.fingerprints))
            return np.flatnonzero(self.seen[:shared] != feed.fingerprints[:shared])
        if missed == 1:
            ids = feed.recent[-1]
        else:
            latest = list(islice(reversed(feed.recent), missed))
            ids = np.unique(np.concatenate(latest))
        return ids[self.seen[ids] != feed.fingerprints[ids]]

    def caught_up(self, ids: np.ndarray) -> None:
        """Note that the changes to ``ids``, which `pending` gave, have been taken in."""
        self.seen[ids] = self.feed.fingerprints[ids]
        self._revision = self.feed.revision
