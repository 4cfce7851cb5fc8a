"""`streamart check`: would a worker with these settings run? If not, what to fix."""

from argparse import Namespace

from streamart.cli.commands.run import job_from
from streamart.cli.settings import Settings
from streamart.cli.terminal import counted
from streamart.kafka.check import check
from streamart.output.printable import printable


def run(settings: Settings, args: Namespace) -> int:
    faults = 0
    for verdict, subject, text in check(settings.connection, job_from(settings)):
        faults += verdict == "FIX"
        print(printable(f"{verdict:<8}{subject}: {text}"), flush=True)
    print(f"{counted(faults, 'thing')} to fix." if faults else "Ready to run.")
    return 1 if faults else 0
