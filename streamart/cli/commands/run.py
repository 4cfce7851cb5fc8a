"""`streamart run`: a worker on Kafka."""

import gc
import logging
import os
import signal
from argparse import Namespace
from threading import Event, Timer
from types import FrameType

from streamart.cli.saved import baseline
from streamart.cli.settings import Settings
from streamart.errors import Interrupted, SettingsError, StreamartError
from streamart.kafka.log import KafkaLog
from streamart.observe.logs import configure_logs
from streamart.observe.monitor import Monitor
from streamart.worker.job import InitialModel, Job, Pace
from streamart.worker.warm_up import warm_up
from streamart.worker.worker import Worker

# Leaving at any moment is safe, so a shutdown that a dead broker holds up is cut short.
SHUTDOWN_SECONDS = 8
logger = logging.getLogger(__name__)


def stop_on_signals() -> Event:
    stop = Event()

    def leave() -> None:
        logger.warning("Leaving without a clean shutdown, which took too long. Nothing is lost.")
        os._exit(0)

    def on_signal(number: int, frame: FrameType | None) -> None:
        deadline = Timer(SHUTDOWN_SECONDS, leave)
        deadline.daemon = True
        deadline.start()
        # From another thread: this one may be inside the event's own lock.
        Timer(0, stop.set).start()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, on_signal)
    return stop


def job_from(settings: Settings) -> Job:
    initial = baseline(settings.model, settings) if settings.model else None
    spec = initial.spec if initial else settings.spec()
    if sent_as := spec.description.sent_as:
        if settings.was_given("format"):
            raise SettingsError(
                f"--format {spec.format} is for files. "
                f"`streamart send` sends rows as {sent_as.upper()}: use --format {sent_as}."
            )
        spec = spec.model_copy(update={"format": sent_as})
    return Job(
        spec,
        settings.topics,
        settings.checkpoint_dir,
        InitialModel.of(initial) if initial else None,
        settings.frozen,
        enriched=settings.output == "enriched",
        raw_examples=settings.raw_examples,
        reject_limit=settings.reject_limit,
        pace=Pace(checkpoint_seconds=settings.checkpoint_interval),
    )


def monitor_for(settings: Settings, job: Job) -> Monitor:
    return Monitor(job.spec, job.topics, settings.metrics_host, settings.metrics_port, settings.token())


def run(settings: Settings, args: Namespace) -> int:
    stop = stop_on_signals()
    configure_logs(settings.log_level, settings.log_format)
    try:
        job = job_from(settings)
        with monitor_for(settings, job) as monitor:
            log = KafkaLog(settings.connection, job.topics, settings.instance_id)
            warm_up(job.spec)
            gc.freeze()  # or each full collection would walk numba's many objects, and stall a batch
            Worker(log, job, monitor.observer).run(stop)
    except StreamartError as error:
        logger.error("%s", error)
        return error.exit_status
    except Interrupted as error:
        logger.error("Cannot start: %s", error)
        return 1
    logger.info("Stopped")
    return 0
