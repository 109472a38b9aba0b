"""The models as the engine holds them: records of fixed size, so that the memory budget is known in advance."""

import numpy as np

MAX_WEAK, MAX_STAGES = 256, 16
MAX_VECTORS, MAX_TERMS, MAX_NODES = 4608, 10240, 36
MAX_LAYERS, MAX_CHANNELS, MAX_WEIGHTS = 16, 1024, 384 * 1024
ACTIVATION_BYTES = 15 * 1024  # the largest padded input of any layer
MAX_PATTERNS, MAX_SETS, MAX_LENGTH = 256, 96, 10
CUES, VOTE_CUES = 24, 8
END_TREE_COUNT, END_TREE_DEPTH, END_FEATURES = 2048, 6, 386


def _record(**fields: object) -> np.dtype:
    return np.dtype([(name, *kind) if isinstance(kind, tuple) else (name, kind) for name, kind in fields.items()], True)


# Per scale and rectangle: x, y, width, height in cells, and plus or minus one over the area.
WEAK = _record(
    low_q8="i4",
    bins_per_unit_q8="i4",
    weights_q15=("i2", (3, 2)),
    votes_q8=("i2", (16,)),
    boxes=("u1", (3, 2, 4)),
    channel="i4",
)
CASCADE = _record(
    least_edge="i4",
    edge_ratio_q4="i4",
    stage_count="i4",
    stage_ends=("i4", (MAX_STAGES,)),
    stage_thresholds_q8=("i4", (MAX_STAGES,)),
    weak=(WEAK, (MAX_WEAK,)),
)
LINEAR = _record(bias_q8="i4", weights_q20=("i2", (400,)))
DETECTOR = _record(cascade=CASCADE, verifier=LINEAR, whole=LINEAR)

NODE = _record(first_term="i4", end_term="i4", gamma_q32="i4", scale_q24="i4", bias_q8="i4", branches=("i2", (2,)))
SVM = _record(
    vectors=("i1", (MAX_VECTORS * 64,)),
    norms=("i4", (MAX_VECTORS,)),
    term_vectors=("u2", (MAX_TERMS,)),
    term_weights=("i2", (MAX_TERMS,)),
    nodes=(NODE, (MAX_NODES,)),
    gate_vectors="i4",
    vector_count="i4",
    node_count="i4",
)

# Per reader, three logistic regressions: that a reading is of a whole plate; that, if so, its text is right; and the
# latter for a track's vote.
CALIBRATION = _record(plate_q12=("i4", (3, CUES)), right_q12=("i4", (3, CUES)), vote_q12=("i4", (3, VOTE_CUES)))

_LAYER_FIELDS = """height width channels pad_y pad_x kernel_height kernel_width stride_y stride_x
    out_height out_width outputs first_weight first_channel"""
LAYER = _record(**dict.fromkeys(_LAYER_FIELDS.split(), "i4"))
NETWORKS = _record(
    weights=("i1", (MAX_WEIGHTS,)),
    biases=("i4", (MAX_CHANNELS,)),
    multipliers=("i4", (MAX_CHANNELS,)),
    limits=("i4", (MAX_CHANNELS,)),
    layers=(LAYER, (MAX_LAYERS,)),
    locator_layers="i4",  # the locator's layers come first, then the reader's
    layer_count="i4",
)

# The two judges of whether a plate's ends are seen: trees for the SVM reader, and a network for the others.
END_TREES = _record(
    leaves_q7=("i1", (END_TREE_COUNT, 1 << END_TREE_DEPTH)),
    features=("u2", (END_TREE_COUNT, END_TREE_DEPTH)),
    thresholds=("i2", (END_TREE_COUNT, END_TREE_DEPTH)),
)
END_NETWORK = _record(
    weights=("i1", (60 * 1024,)),
    biases=("i4", (192,)),
    multipliers=("i4", (192,)),
    limits=("i4", (192,)),
    layers=(LAYER, (8,)),
    layer_count="i4",
)

# `gaps` is 1 where a gap must come before a position, -1 where none may, and 0 where either will do.
PATTERN = _record(cost_q8="i2", length="i2", sets=("u1", (MAX_LENGTH,)), gaps=("i1", (MAX_LENGTH,)))
FORMATS = _record(sets=("i8", (MAX_SETS,)), patterns=(PATTERN, (MAX_PATTERNS,)), set_count="i4", pattern_count="i4")

MODELS = _record(
    svm=SVM, detector=DETECTOR, calibration=CALIBRATION, formats=FORMATS, end_trees=END_TREES, end_network=END_NETWORK
)


def blank(dtype: np.dtype) -> np.ndarray:
    """One zeroed record, as an array of length 1 that starts on a cache line."""
    raw = np.zeros(dtype.itemsize + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + dtype.itemsize].view(dtype)
