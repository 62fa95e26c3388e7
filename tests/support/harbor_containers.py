"""A Harbor environment for a machine without Docker: `--env harbor_containers:Folders`.

A container is a few folders of its own over this machine's. Of a Dockerfile it reads COPY, ENV and
CMD. It builds no image and tests no seal.
"""

import asyncio
import json
import os
import shutil
import tempfile
from pathlib import Path

import yaml
from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

OWN = ("logs", "tests", "solution", "lab", "usr/local/bin")


class Container:
    def __init__(self, context):
        self.root = Path(tempfile.mkdtemp())
        self.variables, self.command = dict(os.environ), None
        for name in (*OWN, "logs/agent", "logs/verifier", "logs/artifacts"):
            (self.root / name).mkdir(parents=True)
        (self.root / "hosts").write_text("127.0.0.1 localhost lab\n")
        for line in (context / "Dockerfile").read_text().splitlines():
            verb, _, rest = line.partition(" ")
            if verb == "COPY":
                copy(context / rest.split()[0], self.path(rest.split()[1]))
            elif verb == "ENV":
                self.variables |= dict(pair.split("=") for pair in rest.split())
            elif verb == "CMD":
                self.command = json.loads(rest)

    def path(self, inside):
        return self.root / str(inside).lstrip("/")

    async def start(self, words, env=None, **streams):
        options = ["--die-with-parent", "--unshare-pid", "--dev", "/dev", "--proc", "/proc"]
        for top in json.loads(os.environ["SHARED_FOLDERS"]):
            options += ["--bind-try", top, top]
        for name in OWN:
            options += ["--bind", self.root / name, f"/{name}"]
        options += ["--ro-bind", self.root / "hosts", "/etc/hosts"]
        env = self.variables | (env or {})
        return await asyncio.create_subprocess_exec("bwrap", *options, *words, env=env, **streams)

    async def run(self, words, env=None):
        process = await self.start(words, env, stdout=-1, stderr=-1)
        out, err = await process.communicate()
        return ExecResult(stdout=out.decode(), stderr=err.decode(), return_code=process.returncode)


def copy(source, target):
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    if Path(source).is_dir():
        shutil.copytree(source, target, dirs_exist_ok=True)
    else:
        shutil.copy(source, target)


class Folders(BaseEnvironment):
    capabilities = EnvironmentCapabilities(docker_compose=True)
    sidecar = None

    @staticmethod
    def type():
        return "folders"

    def _validate_definition(self):
        assert (self.environment_dir / "Dockerfile").is_file()

    async def start(self, force_build):
        self.main = Container(self.environment_dir)
        if (compose := self.environment_dir / "docker-compose.yaml").exists():
            service = yaml.safe_load(compose.read_text())["services"]["lab"]
            self.lab = Container(self.environment_dir / service["build"])
            self.sidecar = await self.lab.start(self.lab.command)
            while (await self.lab.run(service["healthcheck"]["test"][1:])).return_code:
                assert self.sidecar.returncode is None
                await asyncio.sleep(2)

    async def stop(self, delete):
        if self.sidecar and self.sidecar.returncode is None:
            self.sidecar.kill()
            await self.sidecar.wait()

    async def upload_file(self, source_path, target_path):
        copy(source_path, self.main.path(target_path))

    async def upload_dir(self, source_dir, target_dir):
        copy(source_dir, self.main.path(target_dir))

    async def download_file(self, source_path, target_path):
        copy(self.main.path(source_path), target_path)

    async def download_dir(self, source_dir, target_dir):
        copy(self.main.path(source_dir), target_dir)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        return await self.main.run(["bash", "-c", command], env)

    def _container(self, service):
        return self.main if self.is_main_service(service) else self.lab

    async def service_exec(self, command, *, service=None, env=None, **_):
        return await self._container(service).run(["bash", "-c", command], env)

    async def service_download_file(self, source_path, target_path, *, service=None):
        copy(self._container(service).path(source_path), target_path)

    async def stop_service(self, service):
        pass
