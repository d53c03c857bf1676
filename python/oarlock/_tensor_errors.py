"""The exceptions of tensors. Each is an oarlock.Error, and also what Paddle raises in its place."""

from oarlock._error import Error


class ArgumentError(Error, ValueError):
    """A shape or an argument is wrong."""


class DTypeError(Error, TypeError):
    """The dtypes of operands do not go together."""


class TensorIndexError(Error, IndexError):
    """An index is out of range, or is no index."""


class GradientError(Error, RuntimeError, SystemError):
    """The backward graph was freed, a tensor that it saved has changed, or there is none."""


_BY_KIND = {"dtype": DTypeError, "index": TensorIndexError, "gradient": GradientError}


def from_core(kind: str, message: bytes, code: int) -> Error:
    error = Error._from_core(message, code)
    return _BY_KIND.get(kind, ArgumentError)(*error.args) if error.code == "invalid" else error
