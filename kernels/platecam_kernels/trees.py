"""Boosted decision trees in which all the nodes of one level ask the same question, so that no step branches."""

from platecam_kernels.fixed import signed, unsigned
from platecam_kernels.jit import I16, Record, kernel

TREE_DEPTH = 6


@kernel
def trees_q8(model: Record, features: I16) -> int:
    """The sum of the leaves that `features` lead to: a logit. It is exact, as the trees are boosted on rounded leaves.

    Level i sets bit i of the leaf's number if its feature is above its threshold. Leaves are bytes, in Q7.
    """
    total_q7 = 0
    for tree in range(len(model.leaves_q7)):
        leaf = 0
        for level in range(TREE_DEPTH):
            leaf |= (
                signed(
                    features[unsigned(model.features[unsigned(tree), level])] > model.thresholds[unsigned(tree), level]
                )
                << level
            )
        total_q7 += signed(model.leaves_q7[unsigned(tree), unsigned(leaf)])
    return total_q7 << 1
