"""A worker process: it answers the chunks that its parent pipes to it, and ends when the pipe closes."""

import os
import pickle
import signal
import threading
from queue import SimpleQueue
from typing import Any, BinaryIO

from radcore.domain.startup import defer_garbage_collection
from radcore.services.pools.tasks import run_chunk, with_its_place


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Moves the pipes out of reach of libraries that print or read the standard streams."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    return requests, answers


def _listen(requests: BinaryIO, inbox: SimpleQueue[Any]) -> None:
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        # The pipe closes however the parent ends, so no child outlives it, even in the middle of a task.
        os._exit(0)


def main() -> None:
    defer_garbage_collection()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    requests, answers = _take_pipes()
    inbox: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    while True:
        new_function, chunk = inbox.get()
        try:
            if new_function:
                function = pickle.loads(new_function)
            answer = pickle.dumps(run_chunk(function, pickle.loads(chunk)), pickle.HIGHEST_PROTOCOL)
        except Exception as error:
            answer = pickle.dumps(with_its_place(error))
        answers.write(answer)
        answers.flush()


if __name__ == "__main__":
    main()
