"""Reading people's text files, and replacing files without ever leaving half of one."""

import codecs
import os
import stat
import tempfile
from pathlib import Path

from oxagen_steering.errors import BadInput
from oxagen_steering.limits import describe_size

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SAVE_AS_UTF8 = "Save it as UTF-8 text."


def decode(data: bytes) -> str:
    """The text in `data`, with LF line ends and no byte order mark."""
    encoding = _encoding_of(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        text = _decode_legacy(data, error)
    if "\0" in text:
        raise BadInput("It is a binary file, not text.", _SAVE_AS_UTF8)
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _encoding_of(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # UTF-16 without a mark shows as NULs in every other byte.
    even, odd = data[0:512:2], data[1:512:2]
    if odd.count(0) > len(odd) / 2 and 0 not in even:
        return "utf-16-le"
    if even.count(0) > len(even) / 2 and 0 not in odd:
        return "utf-16-be"
    return "utf-8"


def _decode_legacy(data: bytes, error: UnicodeDecodeError) -> str:
    """Accept Western Windows text, where a few lone bytes above ASCII are accents and quotes. Guess nothing else."""
    if "end of data" in error.reason or "truncated" in error.reason:
        raise BadInput("It ends in the middle of a character, so it may be half written.", "Save it again.")
    high = sum(byte > 0x7F for byte in data)
    controls = any(byte < 0x20 and byte not in b"\t\n\r\f" for byte in data)
    if controls:
        raise BadInput("It is a binary file, not text.", _SAVE_AS_UTF8)
    if high < len(data) / 8 and data.decode("utf-8", "ignore").isascii():
        try:
            return data.decode("cp1252")
        except UnicodeDecodeError:
            pass
    line = data.count(b"\n", 0, error.start) + 1
    raise BadInput(f"Line {line} is not valid UTF-8.", _SAVE_AS_UTF8, line=line)


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise BadInput(f"It is {describe_size(size)}, over the limit of {describe_size(limit)}.", "Split or trim it.")


def read_text(path: Path, limit: int) -> str:
    """A text file of at most `limit` bytes. The error leaves naming the file to the caller."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise BadInput("It is not a regular file.")
        check_size(status.st_size, limit)
        return decode(path.read_bytes())
    except OSError as error:
        raise BadInput(f"It cannot be read: {error.strerror}.", "Check that it exists and is yours to read.") from error


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path`, or what it links to, keeping its permissions. A new file is private to its owner."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            os.chmod(draft, stat.S_IMODE(target.stat().st_mode))
        os.replace(draft, target)
    except BaseException:
        Path(draft).unlink(missing_ok=True)
        raise
