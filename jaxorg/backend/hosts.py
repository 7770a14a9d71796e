"""Communication between the hosts of a `jax.distributed` job."""

from collections.abc import Iterator

import jax
import numpy as np

MAX_MESSAGE_BYTES = 2**26


def gather_bytes(content: bytes | memoryview) -> Iterator[memoryview]:
    """Return every host's `content`, in the order of the hosts. All hosts must call it."""
    from jax.experimental.multihost_utils import process_allgather

    local = np.frombuffer(content, np.uint8)
    # The length travels as bytes too, because JAX would truncate an int64.
    encoded_lengths = process_allgather(np.array([len(local)], np.int64).view(np.uint8))
    lengths = np.ascontiguousarray(encoded_lengths).view(np.int64).ravel()
    gathered = np.empty((jax.process_count(), lengths.max()), np.uint8)
    for start in range(0, lengths.max(), MAX_MESSAGE_BYTES):
        destination = gathered[:, start : start + MAX_MESSAGE_BYTES]
        message = local[start : start + MAX_MESSAGE_BYTES]
        destination[:] = process_allgather(
            np.pad(message, (0, destination.shape[1] - len(message)))
        )
    return (row[:length].data for row, length in zip(gathered, lengths, strict=True))
