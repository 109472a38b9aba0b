"""The trained SVM tree outside the engine: on many glyphs at once, and as LIBSVM's model files."""

import numpy as np

from platecam_kernels.dot import DOT_LANES
from platecam_kernels.glyphs import GLYPH_SIZE
from platecam_kernels.jit import I16, I32, U8, Record, kernel
from platecam_kernels.svm import classify
from platecam_models.layout import MAX_NODES, MAX_VECTORS


def classify_all(model: Record, glyphs: U8) -> I32:
    classes = np.empty(len(glyphs), np.int32)
    _classify_all(model, glyphs, np.empty(MAX_VECTORS, np.int32), *np.empty((2, MAX_NODES), np.int16), classes)
    return classes


@kernel
def _classify_all(model: Record, glyphs: U8, squares: I32, reached_q8: I16, costs_q8: I16, classes: I32) -> None:
    for i in range(len(glyphs)):
        classes[i] = classify(model, glyphs[i], squares, reached_q8, costs_q8)


def libsvm_model(model: Record, index: int) -> str:
    """A node, with the label 1 for its first branch. LIBSVM wants the vectors of that side first."""
    node = model["nodes"][index]
    terms = slice(node["first_term"], node["end_term"])
    vectors = model["vectors"].reshape(-1, GLYPH_SIZE // 4, DOT_LANES, 4).transpose(0, 2, 1, 3).reshape(-1, GLYPH_SIZE)
    weights = model["term_weights"][terms] * (node["scale_q24"] / 2**24)
    lines = [
        "svm_type c_svc\nkernel_type rbf\nnr_class 2\nlabel 1 -1",
        f"gamma {node['gamma_q32'] / 2**32}\nrho {-node['bias_q8'] / 256}",
        f"total_sv {len(weights)}\nnr_sv {sum(weights > 0)} {sum(weights <= 0)}\nSV",
    ]
    for term in np.argsort(-weights):
        values = vectors[model["term_vectors"][terms][term]].tolist()
        lines.append(f"{weights[term]} " + " ".join(f"{i}:{value}" for i, value in enumerate(values, 1) if value))
    return "\n".join(lines) + "\n"
