"""Reading a document without drawing it."""

import numpy as np

from radcore.report.document import Columns


def flattened(blocks):
    for block in blocks:
        yield from (
            (one for stack in block.stacks for one in flattened(stack)) if isinstance(block, Columns) else [block]
        )


def titled(blocks, start):
    return next(block for block in flattened(blocks) if getattr(block, "title", "").startswith(start))


def everything_in(blocks):
    """All that the blocks hold, the labels and hover texts of their charts too."""
    with np.printoptions(threshold=10**6):
        return repr(list(blocks))
