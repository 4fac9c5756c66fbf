"""From a batch of records to a batch of results."""
