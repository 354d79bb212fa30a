"""The kernels on a real GPU. Run this file under compute-sanitizer too."""

import pytest

from tests.runtime.refinement.cases import SHAPES, assert_back_ends_agree
from thermwatch.engines.cuda import find_gpu

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(find_gpu() is None, reason="there is no GPU")]


@pytest.mark.parametrize("shape", [*SHAPES, (512, 640, 3, False)], ids=str)
def test_kernels_match_the_cpu(shape):
    assert_back_ends_agree(shape)
