"""Stand-ins for other CRF tools."""
