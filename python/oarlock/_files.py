"""The files that Python reads and writes itself, since they are too large to copy in memory."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from oarlock._error import Error
from oarlock._program import as_path


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` expanded."""
    return Path(os.path.expanduser(os.fsdecode(as_path(path))))


@contextlib.contextmanager
def naming(name: str | Path) -> Iterator[None]:
    """Puts a file's name before every error, and makes the system's errors oarlock's."""
    try:
        yield
    except Error as error:
        raise Error(f"{name}: {error}", error.code) from None
    except OSError as error:
        code = "not_found" if isinstance(error, FileNotFoundError) else "io"
        raise Error(f"{name}: {error.strerror or error}", code) from None
    except MemoryError:
        raise Error(f"{name}: out of memory", "out_of_memory") from None


def bytes_left(file: IO[bytes]) -> int:
    start = file.tell()
    end = file.seek(0, os.SEEK_END)
    file.seek(start)
    return end - start


def fill(buffer: Any, file: IO[bytes]) -> None:
    """One read of an unbuffered stream may give less than it is asked for."""
    rest = memoryview(buffer)
    while rest:
        count = file.readinto(rest)  # type: ignore[attr-defined]
        if not count:
            raise Error("the file was truncated while it was read")
        rest = rest[count:]


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Gives a file that takes the place of `path` if the block ends without an error."""
    if path.exists() and not path.is_file():
        raise Error("it is a folder or a device", "io")
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".oarlock-{secrets.token_hex(8)}.tmp")
    try:
        with temporary.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
