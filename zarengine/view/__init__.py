"""Shows results, scores and training instances to a person: on a terminal, or as a page in a browser."""
