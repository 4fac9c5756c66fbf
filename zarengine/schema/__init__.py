"""Records, results and gold labels as types; errors."""
