"""What a test needs and a machine may lack: that skips the test, or fails it if CI is set."""

import os

import pytest

from servers import NotInstalled


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def serve(server_type):
    try:
        server = server_type()
    except NotInstalled as error:
        unavailable(str(error))
    with server:
        yield server
