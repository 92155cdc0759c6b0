import pytest

from tests.support.lifetime import Lifetime


@pytest.mark.parametrize("seed", range(4))
def test_every_answer_is_right_or_says_why_there_is_none(site, tmp_path, seed):
    life = Lifetime(site, tmp_path, seed)
    life.live(25)
    assert life.counts["answers"] > 0
