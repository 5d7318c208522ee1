"""Keeps GPU 0 busy, and then holds it idle: goes_idle.py BUSY_SECONDS IDLE_SECONDS"""

import ctypes
import sys
import time

DRIVER = ctypes.CDLL("libcuda.so.1")
# Spins for 2 ms. A copy or a memset would not count as activity.
PTX = b"""
.version 7.0
.target sm_70
.address_size 64
.visible .entry spin() {
  .reg .u64 %now, %until;
  .reg .pred %more;
  mov.u64 %until, %globaltimer;
  add.u64 %until, %until, 2000000;
again:
  mov.u64 %now, %globaltimer;
  setp.lt.u64 %more, %now, %until;
  @%more bra again;
  ret;
}
"""


def call(name, *arguments):
    assert (code := getattr(DRIVER, name)(*arguments)) == 0, f"{name} gave {code}"


def main():
    busy, idle = map(float, sys.argv[1:])
    context, module, spin = (ctypes.c_void_p() for _ in range(3))
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    call("cuModuleLoadData", ctypes.byref(module), PTX)
    call("cuModuleGetFunction", ctypes.byref(spin), module, b"spin")
    until = time.monotonic() + busy
    while time.monotonic() < until:
        call("cuLaunchKernel", spin, 1, 1, 1, 1, 1, 1, 0, None, None, None)
        call("cuCtxSynchronize")
    time.sleep(idle)


main()
