"""A second pass, which corrects a chain's scores by what the rest of the document says."""
