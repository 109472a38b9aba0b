"""RBF support vector machines in fixed point: node 0 tells characters from other things, the rest form a tree.

Support vectors are laid out [block of 16][4 values along the glyph][vector][value]. Node 0's come first; the tree's
nodes share the rest, so a glyph's distance to each is computed once.
"""

import numpy as np

from platecam_kernels.dot import DOT_LANES, dot16
from platecam_kernels.fixed import signed, softplus_q8, unsigned
from platecam_kernels.glyphs import GLYPH_SIZE
from platecam_kernels.jit import I16, I32, U8, Record, kernel
from platecam_kernels.simd import load, store, zeros

_EXP_BITS = 9
_EXP_STEPS = 1 << _EXP_BITS
_EXP_Q15 = np.rint(2**15 * np.exp(-(np.arange(10 * _EXP_STEPS) + 0.5) / _EXP_STEPS)).astype(np.uint16)
_EXP_Q15[-1] = 0
_EXP_END = len(_EXP_Q15) - 1
_UNLIKELY_Q8 = 5 * 256  # a branch this costly is not explored; higher: better runners-up, more time


@kernel
def distances(model: Record, glyph: U8, first: int, end: int, squares: I32) -> None:
    """Exact squared distances, below 2^20, to vectors first..end, rounded outwards to whole blocks."""
    own = 0
    for i in range(GLYPH_SIZE):
        own += signed(glyph[i]) ** 2
    for block in range(first // DOT_LANES, (end + DOT_LANES - 1) // DOT_LANES):
        sums = zeros(np.int32, DOT_LANES)
        for i in range(0, GLYPH_SIZE, 16):
            sums = dot16(sums, glyph, i, model.vectors, (block * GLYPH_SIZE + i) * DOT_LANES)
        store(squares, block * DOT_LANES, load(model.norms, block * DOT_LANES, DOT_LANES) + own - (sums << 1))


@kernel
def decide(model: Record, index: int, squares: I32) -> int:
    """A node's decision value as a logit in Q8, above 0 for its first branch. Each kernel value is within 0.1%."""
    node = model.nodes[index]
    gamma_q32, total = signed(node.gamma_q32), 0
    for term in range(node.first_term, node.end_term):
        step = min(squares[model.term_vectors[unsigned(term)]] * gamma_q32 >> 32 - _EXP_BITS, _EXP_END)
        total += signed(model.term_weights[unsigned(term)]) * signed(_EXP_Q15[unsigned(step)])
    return ((total >> 7) * node.scale_q24 >> 24) + node.bias_q8


@kernel
def character_logit(model: Record, glyph: U8, squares: I32) -> int:
    distances(model, glyph, 0, model.gate_vectors, squares)
    return decide(model, 0, squares)


@kernel
def classify(model: Record, glyph: U8, squares: I32, reached_q8: I16, costs_q8: I16) -> int:
    """Writes each class's cost, the sum over its path through the tree, and returns the class the tree leads to.

    Parents come before their children; a branch below 0 is the leaf of class ~branch. `reached_q8` is scratch.
    """
    distances(model, glyph, model.gate_vectors, model.vector_count, squares)
    reached_q8[1], chosen = 0, 1
    for index in range(1, model.node_count):
        cost_q8 = signed(reached_q8[index])
        logit_q8 = decide(model, index, squares) if cost_q8 < _UNLIKELY_Q8 else 0
        branches = model.nodes[index].branches
        if chosen == index:
            chosen = signed(branches[0 if logit_q8 >= 0 else 1])
        for branch, against_q8 in ((branches[0], -logit_q8), (branches[1], logit_q8)):
            below_q8 = min(cost_q8 + softplus_q8(against_q8), 16 * 256)
            if branch < 0:
                costs_q8[~branch] = below_q8
            else:
                reached_q8[branch] = below_q8
    return ~chosen
