"""The client of Warpline, a remote GPU profiler.

The names here and in `warpline.models` are the public API. Modules that start with `_` are not.
"""

from . import models
from ._client import Client
from ._errors import (AuthenticationError, CertificateError, DeadlineError, InvalidArgumentError,
                      LimitError, NotFoundError, PermissionDeniedError, PreconditionError,
                      RunFailedError, UnavailableError, WarplineError)
from ._runs import Output, RunHandle
from ._tables import Column, Table, to_pandas
from ._tensors import TensorTracing, trace_tensors

__version__ = "0.1.0"

__all__ = [
    "AuthenticationError", "CertificateError", "Client", "Column", "DeadlineError",
    "InvalidArgumentError", "LimitError", "NotFoundError", "Output", "PermissionDeniedError",
    "PreconditionError", "RunFailedError", "RunHandle", "Table", "TensorTracing",
    "UnavailableError", "WarplineError", "models", "to_pandas", "trace_tensors",
]
