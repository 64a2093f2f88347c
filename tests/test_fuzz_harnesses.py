"""The harnesses in fuzz/ still fit the code. Fuzzing itself takes minutes, and is run by hand."""

import runpy
from pathlib import Path

import pytest

FUZZ = Path(__file__).resolve().parents[1] / "fuzz"


@pytest.mark.parametrize("name", ["expressions", "mt"])
def test_a_harness_accepts_its_seeds(name):
    harness, seeds = runpy.run_path(str(FUZZ / f"{name}.py")), list((FUZZ / "seeds" / name).iterdir())
    assert seeds
    for seed in seeds:
        assert harness["WORDS"].search(seed.read_bytes())
        harness["check"](seed.read_bytes())
