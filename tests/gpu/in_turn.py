"""Runs a PyTorch script alone, once all that were started with it have imported PyTorch.

Usage: LOCK_FILE SCRIPT ARGS...      Importing takes longer than the scripts, and can be shared.
"""

import fcntl
import importlib
import os
import runpy
import sys

lock = os.open(sys.argv[1], os.O_RDWR | os.O_CREAT)
fcntl.flock(lock, fcntl.LOCK_SH)
# The second is what an optimiser imports when it is first made.
for module in ("torch", "torch._dynamo"):
    importlib.import_module(module)
fcntl.flock(lock, fcntl.LOCK_UN)
fcntl.flock(lock, fcntl.LOCK_EX)
sys.argv = sys.argv[2:]
runpy.run_path(sys.argv[0], run_name="__main__")
