"""Files beside the repository that are too large, or not ours, to commit."""

import csv

import pytest

from support.harness import TESTS

SHARED = TESTS.parent.parent / "shared"
CORPUS = SHARED / "corpus"
RECORDINGS = SHARED / "recordings"

needs_corpus = pytest.mark.skipif(not CORPUS.is_dir(), reason="../shared/corpus is absent")
needs_recordings = pytest.mark.skipif(not RECORDINGS.is_dir(),
                                      reason="../shared/recordings is absent")


def rows_of(path):
    """The rows of a tab-separated table; none if the file is absent."""
    if not path.exists():
        return []
    with path.open() as stream:
        return list(csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE))
