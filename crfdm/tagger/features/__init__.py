"""From tokens to attribute ids and vectors."""
