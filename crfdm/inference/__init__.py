"""Score arrays in; log-partition, marginals and best labels out."""
