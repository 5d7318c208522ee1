"""A job to watch: stepping_job.py FAKES

It launches a fake kernel in a range "step N", again and again, until its stdin closes. Each line of
stdin holds steps of tests/fakes/cuda_program.cc, and is answered when they are done. The line
"exec" starts the job afresh in the same process.
"""

import ctypes
import itertools
import os
import select
import sys

ctypes.CDLL(f"{sys.argv[1]}/libcuda.so.1")
STEPS = ctypes.CDLL(f"{sys.argv[1]}/libcuda_steps.so")


def cuda(*steps):
    words = [b"", *(step.encode() for step in steps)]
    STEPS.main(len(words), (ctypes.c_char_p * len(words))(*words))


def main():
    cuda("init", "push=load", "pop")
    print("ready", flush=True)
    for number in itertools.count():
        cuda(f"push=step {number}", "launch=1", "pop")
        if select.select([sys.stdin], [], [], 0.005)[0]:
            if not (request := sys.stdin.readline().split()):
                return
            if request == ["exec"]:
                os.execv(sys.executable, [sys.executable, *sys.argv])
            cuda(*request)
            print("done", flush=True)


main()
