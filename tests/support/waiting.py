"""Waiting for another thread or process, without depending on how fast it is."""

import time


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never came true."
        time.sleep(0.03)
    return result
