import numpy as np
import pytest

from zarengine.train.gain import Measure, change, report_gain


def measure(right, name="zero F1"):
    """Each document has ten gold answers, and the model gives ten."""
    return Measure(name, np.array([[count, 10, 10] for count in right]))


BEFORE = [2, 8, 5, 3, 7, 5]


def test_the_interval_pairs_the_documents():
    moved = change(measure(BEFORE), measure(np.add(BEFORE, 1)))
    assert (moved.before, moved.after, moved.low, moved.high) == pytest.approx((50, 60, 10, 10))
    assert str(moved) == "zero F1: 50.0 before, 60.0 after (+10.0 on 6 documents, 95% interval +10.0 to +10.0)"


@pytest.mark.parametrize(
    ("gains", "verdict"),
    [
        ([1, 2, 1, 0, 2, 1], "The new model is better in zero F1."),
        ([3, -2, 1, 0, -1, 0], "No gain is shown: the rise in zero F1 may be chance."),
        ([0, 0, 0, 0, 0, 0], "No gain: the new model is no better in zero F1. Keep using ja"),
        ([-1, -2, -1, 0, -2, -1], "No gain: the new model is worse in zero F1."),
    ],
)
def test_the_verdict(gains, verdict):
    report = report_gain([measure(BEFORE)], [measure(np.add(BEFORE, gains))], "ja")
    assert report.splitlines()[-1].startswith(verdict)


def test_one_document_shows_no_gain():
    report = report_gain([measure([1])], [measure([9])], "ja")
    assert "1 document, too few for an interval" in report
    assert "No gain is shown" in report


def test_a_loss_elsewhere_is_named_beside_a_gain():
    before = [measure(BEFORE), measure(BEFORE, "bridging F1")]
    after = [measure(np.add(BEFORE, 2)), measure(np.add(BEFORE, -2), "bridging F1")]
    assert report_gain(before, after, "ja").endswith("It is worse in bridging F1.")
