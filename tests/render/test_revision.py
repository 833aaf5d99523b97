"""Finished frames are made again only if a revision has changed, so no other change may alter the picture."""

import os

import pytest
from pinned_picture import CASES, TOLERANCE, measured, pin, pinned

PIN = "FACECAST_TEST_PIN=1 python tools/test.py -k revision"
pytestmark = pytest.mark.xdist_group("revision")


@pytest.fixture(scope="module")
def pins():
    if os.environ.get("FACECAST_TEST_PIN"):
        pin()
    return pinned()


@pytest.mark.parametrize("case", CASES)
def test_the_picture_changes_only_with_a_revision(pins, case):
    (revisions, means), (pinned_revisions, pinned_means) = measured(case), pins[case]
    assert revisions == pinned_revisions, f"pin the new picture: {PIN}"
    assert abs(means - pinned_means).max() < TOLERANCE, "raise chain.REVISION, or the model's"
