"""Array code, each kernel beside its plain reference."""
