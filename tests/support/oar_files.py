"""The header of a .oar file."""

import struct
import zlib

HEADER = struct.Struct("<8sIIQQ")
MAGIC = b"\x89OAR\r\n\x1a\n"


def sealed(contents, graph_size=None):
    """A file whose header and checksum are right, whatever follows them."""
    graph_size = len(contents) if graph_size is None else graph_size
    return HEADER.pack(MAGIC, 1, zlib.crc32(contents), graph_size, 32 + len(contents)) + contents
