"""Messages that no sender of ours would make."""

import json

ODD_VALUES = [
    None,
    True,
    0,
    -1,
    2**63,
    -(2**70),
    5e-324,
    1e308,
    "",
    "\0",
    "x" * 70,
    "9999-12-31T23:59:59-23:00",
    [],
    {},
]


def with_an_odd_value(message, rng):
    """The JSON with one value, at any depth, replaced."""
    tree = json.loads(message)

    def places(node):
        for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
            yield node, key
            yield from places(node[key])

    node, key = rng.choice(list(places(tree)))
    node[key] = rng.choice(ODD_VALUES)
    return json.dumps(tree).encode()
