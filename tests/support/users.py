"""For tests that act as another user."""

import os

import pytest

NOBODY = 65534
needs_root = pytest.mark.skipif(os.getuid() != 0, reason="needs root")
