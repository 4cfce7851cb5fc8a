import json
import subprocess
import sys

PRELUDE = """
import logging, warnings
from streamart.observe.logs import configure_logs
configure_logs({level!r}, {format!r})
ours = logging.getLogger("streamart.worker")
"""
FAILURE = """
try:
    raise ValueError("bad \\x1b[2J")
except ValueError:
    ours.exception("Failed")
"""


def logged(code, level="info", format="text"):
    script = PRELUDE.format(level=level, format=format) + code
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout == ""
    return done.stderr.splitlines()


def test_users_text_cannot_forge_a_line_or_act_on_a_terminal():
    first, *rest = logged("ours.info('Saw %s', 'caf\\xe9\\nERROR \\x1b[31m')" + FAILURE)
    assert first.endswith("INFO    Saw café\\nERROR \\x1b[31m")
    assert rest[-1] == "    ValueError: bad \\x1b[2J"


def test_json_is_one_object_a_line_with_tracebacks_and_warnings():
    lines = logged("ours.info('a\\nb'); warnings.warn('careful')" + FAILURE, format="json")
    plain, warning, failure = map(json.loads, lines)
    assert (plain["level"], plain["logger"], plain["message"]) == ("info", "streamart.worker", "a\nb")
    assert plain["time"].endswith("+00:00")
    assert "careful" in warning["message"]
    assert "ValueError" in failure["exception"]


def test_libraries_stay_quiet_even_at_debug():
    code = """
for name in ("kafka.net.connection", "numba.core.ssa"):
    logging.getLogger(name).error("password=secret")
logging.getLogger("asyncio").info("noise")
ours.debug("ours")
"""
    assert [line.split()[-1] for line in logged(code, level="debug")] == ["ours"]


def test_the_level_is_the_least_to_log():
    lines = logged("ours.warning('less'); ours.error('more')", level="error")
    assert [line.split()[-1] for line in lines] == ["more"]
