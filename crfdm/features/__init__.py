"""From tokens or dicts to attribute ids and dense vectors."""
