"""Makes CUDA calls from Python, through the fake CUPTI, as a framework's extension would.

Usage: fake_torch.py STEPS [PID], where PID is an agent to hold still meanwhile. A comment at the
end of a line names it for the tests.
"""

import ctypes
import itertools
import os
import signal
import sys
import threading

DRIVER, RUNTIME = 1, 2


class ApiCall(ctypes.Structure):
    _fields_ = [("runtime_id", ctypes.c_uint32), ("driver_id", ctypes.c_uint32),
                ("driver_params", ctypes.c_void_p), ("rest", ctypes.c_uint64 * 4)]


class DriverHooks(ctypes.Structure):
    _fields_ = [("now", ctypes.c_void_p),
                ("call", ctypes.CFUNCTYPE(None, ctypes.POINTER(ApiCall), ctypes.c_uint32))]


ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).InitializeInjection()
cupti = ctypes.CDLL("libcupti.so.13")
hooks = DriverHooks.in_dll(cupti, "kFakeDriverHooks")
correlations = itertools.count(1)
stream = ctypes.c_uint64(7)
params = ctypes.pointer(stream)


def call_ids(domain):
    name = ctypes.c_char_p()
    return {name.value.decode(): number for number in range(1, 1000)
            if cupti.cuptiGetCallbackName(domain, number, ctypes.byref(name)) == 0}


IDS = {"": 0, **call_ids(DRIVER), **call_ids(RUNTIME)}


def call(runtime, driver):
    hooks.call(ApiCall(IDS[runtime], IDS[driver], ctypes.addressof(params)), next(correlations))


def item():
    call("cudaStreamSynchronize_v3020", "cuStreamSynchronize")  # item


def log_loss():
    item()  # log_loss


def fetch():
    call("", "cuMemcpyDtoHAsync_v2_ptsz")  # fetch


def train(steps):
    for _ in range(steps):
        item()  # first
        item()  # second
        log_loss()  # third


def signal_agent(number):
    for pid in sys.argv[2:]:
        os.kill(int(pid), number)


signal_agent(signal.SIGSTOP)
train(int(sys.argv[1]))  # main
signal_agent(signal.SIGCONT)
worker = threading.Thread(target=fetch)
worker.start()
worker.join()
