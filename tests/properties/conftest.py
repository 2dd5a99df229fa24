import random

import pytest


@pytest.fixture
def chance(request):
    """Seeded by the test's name, so a failure repeats."""
    return random.Random(request.node.name)
