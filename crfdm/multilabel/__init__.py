"""The star-tree model: composite likelihood and prediction."""
