"""A process that cannot take a library is refused with the reason."""

import os
import signal
import subprocess

import pytest

from support.harness import wait_for
from support.injection import (
    DENIED, DRIVER, INJECTION_MARKS, NEVER, NOT_FOUND, NOT_NOW, command,
    refusal, state_of)
from support.injection import (  # noqa: F401
    gate_fixture, public_fixture, spawn_fixture, start_fixture)
from support.users import NOBODY, needs_root

pytestmark = INJECTION_MARKS


def compile_waiter(path, *flags, first=""):
    """A program without a C library that prints a line and reads one."""
    source = f"""{first}
        mov $1, %eax; mov $1, %edi; lea line(%rip), %rsi; mov $1, %edx; syscall
        xor %eax, %eax; xor %edi, %edi; mov %rsp, %rsi; syscall
        line: .ascii "\\n" """
    subprocess.run(["cc", "-nostdlib", *flags, "-xassembler", "-o", path, "-"], text=True,
                   input=f".globl _start\n_start: {source}\n", check=True)
    return path


def test_a_static_program_is_refused(spawn, tmp_path):
    process = spawn(compile_waiter(tmp_path / "static", "-static"))
    process.stdout.readline()
    assert "linked statically" in refusal([DRIVER, process.pid], NEVER)
    assert "linked statically" in refusal(command(process.pid), NEVER)


def test_a_musl_program_is_refused(spawn, tmp_path):
    loader = compile_waiter(tmp_path / "ld-musl-x86_64.so.1", "-static-pie")
    process = spawn(compile_waiter(tmp_path / "musl", "-pie", f"-Wl,--dynamic-linker={loader}"))
    process.stdout.readline()
    assert "uses musl" in refusal([DRIVER, process.pid], NEVER)


def test_a_32_bit_program_is_refused(spawn, tmp_path):
    subprocess.run(["cc", "-m32", "-nostdlib", "-static", "-xassembler", "-oold", "-"],
                   input=b".globl _start\n_start: mov $29, %eax; int $0x80\n", check=True,
                   cwd=tmp_path)
    try:
        process = spawn(tmp_path / "old")
    except OSError:
        pytest.skip("the kernel runs no 32-bit programs")
    wait_for(lambda: state_of(process.pid) == "S", "its wait")
    assert "32-bit" in refusal([DRIVER, process.pid], NEVER)


def python_after(spawn, prctl, **options):
    process = spawn("/usr/bin/python3", "-c", f"""if True:
        import ctypes
        libc = ctypes.PyDLL(None)
        write, read, buffer = libc.write, libc.read, ctypes.create_string_buffer(b"\\n")
        if libc.prctl({prctl}, 0, 0, 0) == 0:
            write(1, buffer, 1)
            read(0, buffer, 1)""", **options)
    if not process.stdout.readline():
        pytest.skip(f"prctl({prctl}) is refused here")
    return process


def test_strict_seccomp_is_refused(spawn):
    assert "strict mode" in refusal([DRIVER, python_after(spawn, "22, 1").pid], NEVER)


def test_a_traced_process_names_its_tracer(start, spawn, gate):
    program = start("pause", ENTRY_GATE=gate)
    spawn(*command(program.pid))
    with gate.open("w"):
        assert "already traced by inject_library" in refusal([DRIVER, program.pid], NOT_NOW)


def test_a_stopped_or_missing_process_is_refused(start):
    program = start("pause")
    assert subprocess.check_output([DRIVER, str(program.pid)]) == b"ok\n"
    os.kill(program.pid, signal.SIGSTOP)
    wait_for(lambda: state_of(program.pid) == "T", "the stop")
    assert f"kill -CONT {program.pid}" in refusal(command(program.pid), NOT_NOW)
    os.kill(program.pid, signal.SIGKILL)
    wait_for(lambda: state_of(program.pid) == "Z", "the end")
    assert "has exited" in refusal([DRIVER, program.pid], NOT_FOUND)
    program.process.wait()
    assert "no process" in refusal([DRIVER, program.pid], NOT_FOUND)


@needs_root
def test_a_denial_says_which_right_is_missing(start, spawn, public):
    def denial(pid):
        return refusal([public / DRIVER.name, pid], DENIED, user=NOBODY)

    assert "belongs to user root" in denial(start("pause").pid)
    assert "not dumpable" in denial(python_after(spawn, "4, 0", user=NOBODY).pid)
