"""The package's exception."""

# In the order of ErrorCode in the C++ API.
_CODES = (
    "invalid",
    "not_found",
    "unsupported",
    "out_of_memory",
    "cancelled",
    "io",
    "device",
    "internal",
)


class Error(Exception):
    """The base of every exception of oarlock. The message names what failed and why.

    `code` is "invalid", "not_found", "unsupported", "out_of_memory", "cancelled", "io", "device"
    or "internal".
    """

    __module__ = "oarlock"

    def __init__(self, message: str, code: str = "invalid") -> None:
        super().__init__(message)
        self.code = code

    @classmethod
    def _from_core(cls, message: bytes, code: int) -> "Error":
        known = 1 <= code <= len(_CODES)
        return cls(message.decode(errors="backslashreplace"), _CODES[code - 1 if known else -1])
