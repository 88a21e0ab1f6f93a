"""Installed outside the checkout, with nothing importable but its declared dependencies.

Those are linked from this environment, so that no test downloads torch.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

import psutil
import pytest
from packaging.requirements import Requirement
from PIL import Image

from api_tests.processes import PATIENCE_SECONDS

ROOT = Path(__file__).parents[1]
SHIPPED = ("sdk", "core", "store", "service", "worker")


def run(*command, cwd, check=True, **env):
    inherited = {
        k: v for k, v in os.environ.items() if not k.startswith(("TASKLOOM_", "PYTHONPATH"))
    }
    done = subprocess.run(
        command,
        cwd=cwd,
        env=inherited | env,
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE_SECONDS,
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def pip(*arguments, cwd):
    return run(sys.executable, "-m", "pip", *arguments, "--no-deps", "--no-index", cwd=cwd)


def install(wheel, folder, extra=""):
    """The programs folder of a new environment."""
    venv.create(folder, symlinks=True)
    pip("--python", folder / "bin/python", "install", "--no-compile", wheel, cwd=folder)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    [taskloom] = metadata.distributions(path=[str(site)])
    wanted, seen = [(taskloom, extra)], set()
    while wanted:
        distribution, extra = wanted.pop()
        for requirement in map(Requirement, distribution.requires or ()):
            if requirement.marker and not requirement.marker.evaluate({"extra": extra}):
                continue
            name = requirement.name
            for its_extra in {"", *requirement.extras} - {e for n, e in seen if n == name}:
                seen.add((name, its_extra))
                wanted.append((taskloom if name == "taskloom" else link(name, site), its_extra))
    return folder / "bin"


def link(name, site):
    distribution = metadata.distribution(name)
    for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
        if not (site / top).exists():
            (site / top).symlink_to(distribution.locate_file(top))
    return distribution


def build(source, folder):
    pip("wheel", "--no-build-isolation", "--wheel-dir", folder, source, cwd=folder)
    return next(folder.glob("taskloom-*.whl"))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build(ROOT, tmp_path_factory.mktemp("wheel"))


@pytest.fixture
def wheel_from_git(tmp_path):
    """What `pip install git+file://...` builds and installs."""
    (clone := tmp_path / "repository").mkdir()
    for name in SHIPPED:
        shutil.copytree(ROOT / name, clone / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, clone)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run(*git, *step, cwd=clone)
    return build(f"git+{clone.as_uri()}", tmp_path)


@pytest.mark.parametrize("source", ["wheel", "wheel_from_git"])
def test_the_demo_runs_and_leaves_no_process(source, request, tmp_path):
    programs = install(request.getfixturevalue(source), tmp_path / "env", "server")
    assert list(tmp_path.glob("env/lib/*/site-packages/taskloom/service/dashboard/assets/app.js"))
    untouchable = {"TASKLOOM_HOME": str(tmp_path / "mine")}
    printed = run(
        programs / "taskloom", "demo", "--steps", "40", cwd=tmp_path, **untouchable
    ).stdout
    assert re.search(r"^learner +\d\S* \(\d\S* to \d", printed, re.MULTILINE)
    assert Image.open(tmp_path / "out/demo.png").width > 300
    assert not (tmp_path / "mine").exists()
    ours = [p for p in psutil.process_iter(["cmdline"]) if str(programs) in str(p.info["cmdline"])]
    assert not ours


def test_the_base_install_is_a_client_without_torch(wheel, server, sine_job, tmp_path):
    programs = install(wheel, tmp_path / "env")
    script = f"""if True:
        import importlib.util, sys
        from taskloom.sdk import Client, TaskStream
        assert not any(map(importlib.util.find_spec, ["torch", "polars", "fastapi"]))
        [batch] = TaskStream(Client().upsamplers.get("{sine_job["upsampler"]}"), steps=1, batch=3)
        print(len(batch.query_x), sys.modules["taskloom.sdk"].__file__)
    """
    here = {"cwd": tmp_path, "TASKLOOM_URL": server.url}
    assert run(programs / "python", "-c", script, **here).stdout.startswith(f"3 {tmp_path}")
    assert "query" in run(programs / "taskloom", "upsample", sine_job["upsampler"], **here).stdout
    refused = run(programs / "taskloom", "serve", check=False, **here)
    assert refused.returncode == 1
    assert re.fullmatch(r"error: .*`server` extra.*\n", refused.stderr)
