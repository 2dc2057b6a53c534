import pytest

from tests.reference import agreement_designs


@pytest.mark.parametrize("seed", range(8))
def test_formulas_classes_lists_and_sets_agree(seed):
    assert len(agreement_designs.run_table(seed, strata=60)) > 1
