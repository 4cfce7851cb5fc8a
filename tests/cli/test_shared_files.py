"""Commands on files as real processes: several at once, and ended by signals."""

import json
import os
import signal
import subprocess
import time
from contextlib import ExitStack
from subprocess import PIPE

import pytest

from streamart.cli.saved import locked, read_model
from streamart.cli.settings import Settings
from tests.clients import create_topic, produce, read_committed, wait_until
from tests.formats.events.text.test_user_rules import GREEDY, SENTENCE
from tests.processes import START_SECONDS, STREAMART, WorkerProcess, streamart

SIX = "".join(f"{1 << bit:08b}\n" for bit in range(6))


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:

        def started(*args):
            process = subprocess.Popen([*STREAMART, *args], stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield started


@pytest.fixture
def saved(tmp_path):
    return lambda name="model": read_model(tmp_path / name, Settings())


def feed(process, text):
    process.stdin.write(text)
    process.stdin.flush()


def category_of(process, line):
    feed(process, line + "\n")
    return json.loads(process.stdout.readline())["category"]


def feed_until_read(process, text):
    """Then more blank lines than a pipe holds, so that the process must have come back for more."""
    feed(process, text + "\n" * 2**18)


def end(process, number):
    """Its input stays open. Gives the status and the rest of the output."""
    process.send_signal(number)
    printed = process.stdout.read()
    assert "Traceback" not in process.stderr.read()
    return process.wait(), printed


def names(model):
    return {category: tag.name for category, tag in model.curation.tags.items()}


def test_edits_at_the_same_time_all_survive_and_leave_no_lock_behind(start, saved, tmp_path):
    streamart("categorize", "--save", "model", stdin=SIX)
    (tmp_path / "link").symlink_to("model")
    with locked(tmp_path / "model"):
        paths = ["model", "link"] * 3
        edits = [start("categories", "name", str(n), f"n{n}", "--model", paths[n]) for n in range(6)]
        assert all(edit.stderr.readline().startswith("Waiting for another command") for edit in edits)
    assert [edit.wait() for edit in edits] == [0] * 6
    assert names(saved()) == {n: f"n{n}" for n in range(6)}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "model"]


def test_a_name_given_while_a_run_goes_on_is_kept(start, saved):
    streamart("categorize", "--save", "model", stdin=SIX)
    run = start("categorize", "--model", "model", "--save", "./model")
    assert category_of(run, "11000000") == 6
    streamart("categories", "name", 2, "two", "--model", "model")
    assert end(run, signal.SIGTERM) == (143, "")
    assert (names(saved()), len(saved().categories), saved().accepted) == ({2: "two"}, 7, 7)


def test_two_runs_that_both_learn_lose_neither_model(start, saved, tmp_path):
    streamart("categorize", "--save", "model", stdin=SIX)
    run = start("categorize", "--model", "model", "--save", "model")
    assert category_of(run, "11000000") == 6
    streamart("categorize", "--model", "model", "--save", "model", stdin="10000000\n01000000\n")
    _, complaint = run.communicate()
    [aside] = tmp_path.glob("model-*")
    assert (run.returncode, aside.name in complaint) == (1, True)
    assert (len(saved().categories), len(saved(aside.name).categories)) == (8, 7)


@pytest.mark.parametrize(
    ("number", "format", "text"),
    [
        (signal.SIGINT, "text", "disk is full\nuser has left\n"),
        (signal.SIGTERM, "csv", "colour,shape\nred,round\nblue,square\n"),
    ],
)
def test_a_signal_ends_the_input_with_a_summary_and_a_model(start, saved, number, format, text):
    run = start("categorize", "--format", format, "--summary", "--save", "model")
    feed_until_read(run, text)
    feed(run, "half a,li")
    status, printed = end(run, number)
    assert (status, printed.splitlines()[-1]) == (128 + number, "2 events in 2 categories")
    assert saved().accepted == 2


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_model_saved_on_a_signal_holds_just_what_was_printed(
    start, saved, tmp_path, monkeypatch, unbuffered
):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    (tmp_path / "in").write_text("".join(f"{number // 999 + 1:016b}\n" for number in range(300_000)))
    run = start("categorize", "in", "--save", "model")
    first = run.stdout.readline()
    run.send_signal(signal.SIGTERM)  # `timeout` sends it twice
    status, rest = end(run, signal.SIGTERM)
    printed = [json.loads(line)["category"] for line in (first + rest).splitlines()]
    assert (status, saved().accepted) == (143, len(printed))
    assert saved().categories.ids.tolist() == sorted(set(printed))
    assert len(printed) < 300_000


def test_a_later_signal_ends_a_run_that_is_stuck_on_its_output(start, tmp_path):
    (tmp_path / "in").write_text("01\n" * 100_000)
    run = start("categorize", "in")
    run.stdout.readline()
    run.send_signal(signal.SIGINT)
    time.sleep(2)
    run.send_signal(signal.SIGINT)
    assert run.wait(30) == 130


def test_a_signal_before_any_record_saves_nothing(start, tmp_path):
    run = start("categorize", "--format", "text", "--save", "model")
    feed_until_read(run, "")
    assert (end(run, signal.SIGINT), list(tmp_path.iterdir())) == ((130, ""), [])


def test_the_model_is_saved_when_the_reader_has_left(start, saved):
    run = start("categorize", "--save", "model")
    assert category_of(run, "01") == 0
    run.stdout.close()
    feed(run, "10\n")
    assert (run.wait(), saved().accepted) == (1, 2)
    assert run.stderr.read() == "The output failed, so model ends after 2 records.\n"


def test_send_says_what_went_before_a_signal(start, kafka, name):
    run = start(
        "send", "-", "--format=text", "--bootstrap-servers", kafka.bootstrap_servers, "--input-topic", name
    )
    feed_until_read(run, "one\ntwo\n")
    assert end(run, signal.SIGTERM) == (143, f"Sent 2 records to {name}.\n")
    assert len(read_committed(kafka.bootstrap_servers, name)) == 2


def test_a_mask_that_backtracks_is_a_bad_line_and_does_not_hold_up_a_signal(start, saved):
    run = start("categorize", "--format", "text", "--mask", GREEDY, "--save", "model")
    assert category_of(run, f"{SENTENCE}\nthe name is Ada") == 0
    assert run.stderr.readline().startswith(f"<stdin>: line 1: --mask '{GREEDY}' backtracks")
    feed(run, "".join(f"{number} {SENTENCE}\n" for number in range(600)))
    time.sleep(1)
    assert (end(run, signal.SIGTERM), saved().accepted) == ((143, ""), 1)


def test_a_worker_goes_on_past_such_a_record_and_answers_and_ends_amid_thousands(kafka, name, tmp_path):
    servers = kafka.bootstrap_servers
    create_topic(servers, f"{name}-in")
    produce(servers, f"{name}-in", [SENTENCE.encode(), b"the name is Ada"])
    with WorkerProcess(servers, name, tmp_path, "--format", "text", "--mask", GREEDY) as worker:
        worker.ready()
        wait_until(lambda: worker.metric("streamart_dead_letters_total", cause="expression"), START_SECONDS)
        assert len(read_committed(servers, f"{name}-out", 1)) == 1
        [letter] = read_committed(servers, f"{name}-dead-letters", 1)
        assert any(GREEDY.encode() in value for _, value in letter.headers())
        produce(servers, f"{name}-in", [f"{number} {SENTENCE}".encode() for number in range(5000)])
        time.sleep(2)
        assert worker.get("/metrics")
        assert worker.terminate() == 0


def test_an_output_in_a_legacy_code_page_takes_any_text(tmp_path):
    done = subprocess.run(
        [*STREAMART, "categorize", "--format", "text", "--summary"],
        input="диск полон\n".encode(),
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert (done.returncode, rb"\u0434" in done.stdout) == (0, True)
