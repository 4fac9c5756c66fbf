import pytest


@pytest.fixture(scope="session")
def recipe(encoders, gold_file, tmp_path_factory):
    """A recipe that fits the small corpus in seconds."""
    path = tmp_path_factory.mktemp("recipe") / "tiny.toml"
    path.write_text(f"""
        output = "unset"
        data = {{ train = ["{gold_file}"], dev = ["{gold_file}"] }}
        encoder = {{ name = "{encoders("xlm-roberta")}", dropout = 0.0 }}
        head = {{ width = 32, hidden = 32, dot = 16, dropout = 0.0, lemma_dropout = 0.0 }}
        optimiser = {{ epochs = 1, batch = 4, rate = 2e-3, head_rate = 2e-2, precision = "fp32" }}
    """)
    return path
