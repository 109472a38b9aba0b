"""OpenALPR's result format, for the scripts and receivers that were written for it."""

from collections.abc import Sequence
from typing import Any

from platecam.core.events import Event


def alpr_results(plates: Sequence[Event], size: Sequence[int], unix_s: float, took_ms: float) -> dict[str, Any]:
    """What `alpr -j` prints for one picture. `plates` hold the fields of `events.plate_fields`."""
    return {
        "version": 2,
        "data_type": "alpr_results",
        "epoch_time": round(unix_s * 1000),
        "img_width": size[0],
        "img_height": size[1],
        "processing_time_ms": took_ms,
        "regions_of_interest": [{"x": 0, "y": 0, "width": size[0], "height": size[1]}],
        "results": [_result(plate, index, took_ms) for index, plate in enumerate(plates)],
    }


def _result(plate: Event, index: int, took_ms: float) -> dict[str, Any]:
    country = plate["country"]
    candidate = {
        "plate": plate["text"],
        "confidence": round(100 * plate["confidence"], 2),
        "matches_template": int(country is not None),
    }
    return {
        **candidate,
        "plate_index": index,
        "region": (country or "").lower(),
        "region_confidence": 0,  # the engine does not rate its guess of the country
        "processing_time_ms": took_ms,
        "requested_topn": 1,
        "coordinates": [{"x": x, "y": y} for x, y in plate["corners"]],
        "candidates": [candidate],
    }
