"""Asks the collector inside this process to record PyTorch's tensors."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable

_COLLECTORS = ("libwarpline_osrt.so", "libwarpline_collector.so")


def _find_switch() -> Callable[[int], int] | None:
    """The collector's WarplineTraceTensors. None outside a run, and with an older agent."""
    if sys.platform != "linux":
        return None
    try:
        import ctypes
    except ImportError:
        return None
    # CUDA loads the run's collector only as it starts. One that an agent attached has no path.
    injected = os.environ.get("CUDA_INJECTION64_PATH", "")
    places = [(injected, 0)] if os.path.basename(injected) in _COLLECTORS else []
    for name, mode in places + [(name, os.RTLD_NOLOAD) for name in _COLLECTORS]:
        try:
            return ctypes.CDLL(name, mode=mode).WarplineTraceTensors
        except (OSError, AttributeError):
            continue
    return None


class TensorTracing:
    """A request for tensors, which stands until `stop()` or the end of its `with` block.

    `recording`, which is also its truth value, says whether the run took it up.
    """

    def __init__(self) -> None:
        self._switch = _find_switch()
        self.recording = self._switch is not None and self._switch(1) == 1

    def stop(self) -> None:
        """Tensors are still recorded while another request stands, or under `--trace tensors`."""
        switch, self._switch = self._switch, None
        self.recording = False
        if switch is not None:
            switch(0)

    def __bool__(self) -> bool:
        return self.recording

    def __enter__(self) -> TensorTracing:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


def trace_tensors() -> TensorTracing:
    """Records PyTorch's GPU tensors from now on, if this process runs under `--trace memory`.

    Call it once, before or after CUDA starts, or use it in a `with` statement to record only that
    block. Outside such a run it does nothing, and its result is false.
    """
    return TensorTracing()
