import math
import random

from platecam_kernels.fixed import both_q8, isqrt, log_q8, softplus_q8


def magnitudes(bits):
    rng = random.Random(0)
    return [1, 2, 3, 4, 2**bits - 1, *(rng.getrandbits(rng.randint(1, bits)) | 1 for _ in range(2000))]


def test_isqrt_is_exact():
    for value in [0, *magnitudes(62)]:
        assert isqrt(value) == math.isqrt(value)


def test_log_is_within_its_bound():
    for value in magnitudes(54):
        assert abs(log_q8(value) - 256 * math.log(value)) <= 1.5


def test_softplus_is_within_its_bound():
    for logit in range(-5000, 5000, 3):
        assert abs(softplus_q8(logit) - 256 * math.log1p(math.exp(logit / 256))) <= 3


def test_odds_against_add_up():
    for a, b in [(0, 0), (2000, 2000), (-900, 3000), (1200, 700)]:
        assert abs(both_q8(a, b) + 256 * math.log(math.exp(-a / 256) + math.exp(-b / 256))) <= 3
