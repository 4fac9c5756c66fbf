"""Array code that several subjects share. A compiled kernel lies beside a plain reference that says what it does."""
