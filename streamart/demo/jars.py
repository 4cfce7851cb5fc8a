"""Apache Kafka's jars, fetched once with Maven into the user's cache folder."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from filelock import FileLock

from streamart.errors import StreamartError

KAFKA_VERSION = "4.4.0"

_POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>streamart</groupId><artifactId>local-broker</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{version}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-api</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""


class MissingToolError(StreamartError):
    """Java or Maven is not installed."""


def find_tool(command: str, product: str) -> str:
    path = shutil.which(command)
    if path is None:
        raise MissingToolError(f"A local Kafka broker needs {product}, but `{command}` is not on the PATH.")
    return path


def kafka_jars(version: str = KAFKA_VERSION) -> Path:
    """The folder that holds the jars. It appears whole or not at all."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "streamart"
    jars = cache / f"kafka-{version}"
    if not jars.is_dir():
        maven = find_tool("mvn", "Maven to fetch Kafka once")
        cache.mkdir(parents=True, exist_ok=True)
        # Two runs of Maven at once can damage its own repository.
        with FileLock(cache / "kafka.lock"):
            if not jars.is_dir():
                _fetch(maven, version, jars)
    return jars


def _fetch(maven: str, version: str, jars: Path) -> None:
    log = jars.parent / "maven.log"
    with tempfile.TemporaryDirectory(dir=jars.parent) as scratch, log.open("w") as output:
        Path(scratch, "pom.xml").write_text(_POM.format(version=version))
        command = [maven, "--batch-mode", "dependency:copy-dependencies", "-DoutputDirectory=jars"]
        if subprocess.run(command, cwd=scratch, stdout=output, stderr=output).returncode:
            raise StreamartError(f"Maven could not fetch Kafka {version}; its output is in {log}.")
        Path(scratch, "jars").rename(jars)
