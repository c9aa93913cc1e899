"""The files of a case base's folder. docs/storage.md describes each."""

SNAPSHOT = "cases.json"
JOURNAL = "journal.jsonl"
MODEL = "model.toml"
FOLDED = "folded"
TORN = "journal.torn"
LOCK = "lock"
CACHE = "cache"


def next_model(name: str) -> str:
    """The model file that was written with a snapshot, until it is renamed."""
    return f"{MODEL}.{name}.next"
