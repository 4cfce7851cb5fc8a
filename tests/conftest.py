import os
import uuid

import pytest

from tests.clients import local_cluster


@pytest.fixture(scope="session")
def kafka():
    """One broker for the whole run. A test that stops it must start it again."""
    with local_cluster() as cluster:
        yield cluster


@pytest.fixture
def name():
    """A prefix for topics and groups that no other test uses."""
    return f"t{uuid.uuid4().hex[:10]}"


def fail_if_skipped_in_ci(report):
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"CI allows no skip. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped_in_ci((yield))
