"""Reading a growing file of lines from where the last pass stopped, in bounded memory."""

import zlib
from collections.abc import Iterator
from typing import BinaryIO

from oxagen_steering.limits import MIB, TRANSCRIPT_LINE_BYTES

_CHECKED_BYTES = 512


class LineReader:
    def __init__(self, file: BinaryIO, offset: int = 0, checksum: int = 0) -> None:
        """Starts over if the bytes before `offset` are not the ones that `checksum` was taken from."""
        self._file = file
        self.offset = offset
        """The end of the last whole line."""
        self.oversized = 0
        if self.checksum() != checksum:
            self.offset = 0

    def checksum(self) -> int:
        start = max(0, self.offset - _CHECKED_BYTES)
        self._file.seek(start)
        return zlib.crc32(self._file.read(self.offset - start))

    def __iter__(self) -> Iterator[bytes]:
        """A last line with no line end is given too, but will be given again."""
        self._file.seek(self.offset)
        while line := self._file.readline(TRANSCRIPT_LINE_BYTES + 1):
            if line.endswith(b"\n"):
                self.offset += len(line)
                yield line
            elif len(line) <= TRANSCRIPT_LINE_BYTES:
                yield line
                return
            else:
                self._skip_rest_of_line()

    def _skip_rest_of_line(self) -> None:
        self.oversized += 1
        while piece := self._file.readline(MIB):
            if piece.endswith(b"\n"):
                self.offset = self._file.tell()
                return
