"""Whatever an input claims, the answer is clear and takes little memory."""

import runpy
from pathlib import Path
from typing import Any

import pytest

CLAIMS = runpy.run_path(str(Path(__file__).resolve().parents[2] / "bench/inputs.py"))["CLAIMS"]


@pytest.mark.parametrize("device", ["cpu", "check"])
@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.name)
def test_a_claim_is_answered_within_200_mib(claim: Any, device: str) -> None:
    outcome = claim.run("heddle", device)
    assert claim.is_met_by(outcome), outcome
    assert outcome.mib < 200
