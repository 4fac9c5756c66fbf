import pytest


@pytest.fixture(scope="session")
def trained(run, recipe, tmp_path_factory):
    output = tmp_path_factory.mktemp("trained") / "model"
    assert run("train", recipe, f"output={output}", "optimiser.epochs=10", "masking.rate=0.05").status == 0
    return output
