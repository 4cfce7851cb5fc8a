"""The Dockerfile's own steps, carried out in a folder that stands for the container's root."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

from tests.deploy.tools import DEPLOY, ROOT, run

OUR_PATHS = re.compile(r"/(?:opt|usr/src|var/lib|usr/local/bin)/streamart\b")


def instructions():
    lines = (DEPLOY / "Dockerfile").read_text().replace("\\\n", "").splitlines()
    return [line.split(None, 1) for line in lines if line and not line.startswith("#")]


class Image:
    def __init__(self, folder):
        self.root, self._folder = folder / "root", folder
        self.variables = {}
        self._context = folder / "context"
        self._fill_context()
        for verb, arguments in instructions():
            self._carry_out(verb, self.local(arguments))

    def local(self, text):
        return OUR_PATHS.sub(lambda path: f"{self.root}{path[0]}", text)

    def environment(self, tmp, **variables):
        """For a container with this folder at /tmp. The Python that runs the tests is the base image's."""
        tmp.mkdir(parents=True, exist_ok=True)
        path = [self.root / "usr/local/bin", Path(sys.executable).parent, os.environ["PATH"]]
        fixed = {"PATH": os.pathsep.join(map(str, path)), "TMPDIR": str(tmp), "HOME": str(self.root)}
        return fixed | self.variables | variables

    def files(self):
        """All but those in the working folder, which is a volume."""
        return {
            path: path.lstat()
            for path in self.root.rglob("*")
            if not path.is_relative_to(self.workdir) and not path.is_symlink()
        }

    def _fill_context(self):
        rules = (ROOT / ".dockerignore").read_text().splitlines()
        for name in (rule[1:] for rule in rules if rule.startswith("!") and (ROOT / rule[1:]).exists()):
            _copy(ROOT / name, self._context / name, ignore=shutil.ignore_patterns("__pycache__"))
        launcher = self._context / "deploy/launcher.sh"
        launcher.write_text(self.local(launcher.read_text()))

    def _carry_out(self, verb, arguments):
        match verb, arguments.split():
            case "FROM", [_, "AS", "build"]:
                self.root.mkdir()
            case "FROM", [_]:
                self.root.rename(self._folder / "build")
                self.root.mkdir()
            case "COPY", ["--from=build", source, target]:
                Path(target).parent.mkdir(parents=True, exist_ok=True)
                (self._folder / "build" / Path(source).relative_to(self.root)).rename(target)
            case "COPY", [source, target]:
                _copy(self._context / source, Path(target))
            case "RUN", _:
                # Only root may give a folder away.
                script = re.sub(r"-o \d+ -g \d+", "", arguments) if os.geteuid() else arguments
                outer = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA")}
                path = f"{Path(sys.executable).parent}{os.pathsep}{outer['PATH']}"
                run("sh", "-c", script, cwd=self.root, env=outer | {"PATH": path}, umask=0o022)
            case "ENV", pairs:
                self.variables |= dict(pair.split("=", 1) for pair in pairs)
            case "WORKDIR", [path]:
                self.workdir = Path(path)
            case "ENTRYPOINT", _:
                self.entrypoint = json.loads(arguments)
            case "CMD", _:
                self.command = json.loads(arguments)
            case _:
                assert verb in ("USER", "EXPOSE"), f"{verb} {arguments} is not imitated"


def _copy(source, target, **how):
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, **how)
    else:
        shutil.copy(source, target)
