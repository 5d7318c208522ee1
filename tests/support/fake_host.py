"""Hosts whose GPUs are the fakes of tests/fakes."""

import secrets

from support.harness import BUILD

FAKES = BUILD / "fakes"


def fake_host(**variables):
    """An agent's variables. Its GPUs are its own, so it takes turns with no other test."""
    return {"LD_LIBRARY_PATH": str(FAKES), "WARPLINE_CUPTI": str(FAKES / "libcupti.so.13"),
            "CUDA_VISIBLE_DEVICES": "0,1", "FAKE_UUID_END": secrets.token_hex(6),
            **{name: str(value) for name, value in variables.items()}}


def cupti_calls(log, name):
    """The details of the calls of that name in a FAKE_CUPTI_LOG."""
    lines = [line.split(" ", 2) for line in log.read_text().splitlines()] if log.exists() else []
    return [detail for _, called, detail in lines if called == name]
