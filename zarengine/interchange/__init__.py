"""Writes results in the formats of other tools in the field: KNP, and CoNLL-U with CorefUD's annotation."""
