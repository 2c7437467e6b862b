import pytest


@pytest.fixture
def quick_builds():
    """Here clperf's own layer is the only one."""
    return {}
