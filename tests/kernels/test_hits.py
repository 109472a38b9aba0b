from platecam_kernels.hits import HITS, MAX_HITS, add_hit, suppress
from platecam_models.layout import blank


def listed(hits):
    return [(x >> 8, y >> 8, size >> 8, score) for x, y, size, score in hits["items"][: hits["count"]].tolist()]


def test_the_most_confident_of_each_group_stays():
    hits = blank(HITS)[0]
    for x, y, size, score in [
        (100, 50, 65, 3),
        (104, 52, 65, 9),
        (110, 50, 82, 5),
        (100, 150, 65, 7),
        (300, 50, 65, -9),
    ]:
        add_hit(hits, x << 8, y << 8, size << 8, score)
    suppress(hits, 0)
    assert listed(hits) == [(104, 52, 65, 9), (100, 150, 65, 7)]


def test_a_full_list_keeps_the_strongest():
    hits = blank(HITS)[0]
    for i in range(MAX_HITS + 10):
        add_hit(hits, i * 100 << 8, 0, 52 << 8, i)
    suppress(hits, 0)
    assert [hit[3] for hit in listed(hits)] == list(range(MAX_HITS + 9, 9, -1))
