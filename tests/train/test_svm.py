from random import Random

import numpy as np
from libsvm import svmutil
from scipy.sparse import csr_matrix

from platecam_kernels.svm import character_logit, classify
from platecam_models import layout
from platecam_train.classic.glyphs import NO_CHARACTER, collect_glyphs
from platecam_train.classic.tree import train_svms
from platecam_train.probe import Probe
from platecam_train.studio import Studio


def test_fixed_point_gives_the_class_that_libsvm_gives():
    studio = Studio([], [])
    record, nodes = train_svms(*collect_glyphs(Probe(), studio, Random(0), 1200), 0, 0.3)
    glyphs, labels = collect_glyphs(Probe(), studio, Random(1), 300)

    features = csr_matrix(glyphs.astype(float))
    first = np.array([svmutil.svm_predict([], features, node.libsvm, "-q")[0] for node in nodes]) > 0
    squares, reached, costs = np.empty(layout.MAX_VECTORS, np.int32), np.empty(36, np.int16), np.empty(35, np.int16)
    same_gate, same_class, right = [], [], []
    for i, (glyph, label) in enumerate(zip(glyphs, labels, strict=True)):
        same_gate.append((character_logit(record[0], glyph, squares) >= 0) == first[0, i])
        if label != NO_CHARACTER:
            node = 1
            while node > 0:
                node = nodes[node].branches[0 if first[node, i] else 1]
            same_class.append(classify(record[0], glyph, squares, reached, costs) == ~node)
            right.append(~node == label)
    assert len(right) > 1000 and np.mean(right) > 0.85
    assert np.mean(same_class) >= 0.995 and np.mean(same_gate) >= 0.995
