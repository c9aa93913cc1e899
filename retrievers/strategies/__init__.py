"""The strategies, which name a class before the search ranks its cases, and what they share."""
