"""The builtin backend's first use, with stand-ins for the hub, the conversion and the installer.

tests/system/test_builtin_install.py runs the real ones.
"""

import errno
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from support import ROOT

from helpers import models
from helpers.backends import builtin
from helpers.backends.builtin import fetch, files, names, prepare, room
from helpers.backends.builtin.names import HubModel, RemoteFile
from helpers.backends.errors import SettingsError
from helpers.cli import main

DEFAULT = models.backends()["builtin"]["default"]
SOURCES = {"config.json": b"{}", "model.safetensors": b"0123456789" * 100}
CONVERTED = b"GGUF" + b"".join(SOURCES.values())
PINNED = names.pinned()
INSTALL_ENGINE = prepare._install_engine
TRY_ENGINE = prepare._try_engine


def facts(name, content):
    return {"name": name, "size": len(content), "sha256": hashlib.sha256(content).hexdigest()}


class Hub:
    """It stops halfway through the weights with `trouble`, if there is any."""

    def __init__(self):
        self.files = SOURCES | {"m-Q4_K_M.gguf": b"GGUF four", "m-Q8_0.gguf": b"GGUF eight"}
        self.trouble, self.sent, self.asked = None, 0, 0

    def list_files(self, model):
        self.asked += 1
        return list(self.files)

    def describe(self, model, name):
        self.asked += 1
        return RemoteFile(**facts(name, self.files[name]))

    def download(self, model, file, path):
        with path.open("ab") as output:
            rest = self.files[file.name][output.tell() :]
            if self.trouble and file.name == "model.safetensors":
                self.sent += output.write(rest[:500])
                trouble, self.trouble = self.trouble, None
                raise trouble
            self.sent += output.write(rest)


def convert(sources, output):
    output.write_bytes(b"GGUF" + b"".join(path.read_bytes() for path in sources.values()))


@pytest.fixture(autouse=True)
def computer(tmp_path, monkeypatch, env_file):
    """One on which start.py has installed the course, but not yet the engine."""
    state = SimpleNamespace(engine=False, memory=SimpleNamespace(total=8e9, available=4e9))
    pinned = PINNED | {
        "sources": [facts(*source) for source in SOURCES.items()],
        "prepared": facts("small.gguf", CONVERTED),
    }
    monkeypatch.setattr(os, "environ", {**os.environ, "COURSE_CACHE": str(tmp_path / "cache")})
    monkeypatch.delenv("JUPYTERHUB_USER", raising=False)
    monkeypatch.setattr(names, "pinned", lambda: pinned)
    monkeypatch.setattr(files, "COURSE", tmp_path / "course")
    monkeypatch.setattr(files, "managed_by_start", lambda: True)
    monkeypatch.setattr(files, "has_engine", lambda: state.engine)
    monkeypatch.setattr(prepare, "_install_engine", lambda: setattr(state, "engine", True))
    monkeypatch.setattr(prepare, "_try_engine", lambda: None)
    monkeypatch.setattr(room.psutil, "virtual_memory", lambda: state.memory)
    monkeypatch.setattr(room, "CONTAINER_LIMITS", [tmp_path / "memory.max"])
    monkeypatch.setattr(builtin, "granite", SimpleNamespace(convert=convert), raising=False)
    monkeypatch.setitem(sys.modules, "filelock", Mock())
    monkeypatch.setattr("helpers.cli.lab.open_lab", lambda flags: print("opened", *flags) or 0)
    monkeypatch.setattr("helpers.cli.rehearse.rehearse", lambda chosen: print("opened") or 0)
    return state


@pytest.fixture(autouse=True)
def hub(monkeypatch):
    monkeypatch.setattr(builtin, "hub", Hub(), raising=False)
    return builtin.hub


def refusal(function, *arguments):
    with pytest.raises(SettingsError) as caught:
        function(*arguments)
    return str(caught.value)


def cached():
    return sorted(path.name for path in files.cache_folder().rglob("*") if path.is_file())


# Which commands download


@pytest.mark.parametrize(
    "arguments",
    ["--backend builtin", "--backend=Builtin rehearse 00", "rehearse --backend builtin", "prepare"],
)
def test_the_flag_leads_to_the_first_use(arguments):
    assert main(arguments.split()) == 0
    assert files.ready_file(DEFAULT).read_bytes() == CONVERTED
    assert os.environ["COURSE_BACKEND"] == "builtin"


@pytest.mark.parametrize("command", [[], ["rehearse"]])
@pytest.mark.parametrize("place", ["environment", ".env", "workspace/.env"])
def test_so_does_the_setting(place, command, monkeypatch, capsys):
    Path("workspace").mkdir()
    if place == "environment":
        monkeypatch.setenv("COURSE_BACKEND", "builtin")
    else:
        Path(place).write_text("COURSE_BACKEND=builtin")
    assert main(command) == 0
    assert capsys.readouterr().out.endswith("The model is ready.\nopened\n")


@pytest.mark.parametrize("command", ["doctor", "progress", "reset 00", "slides 00", "rehearse 99"])
def test_other_commands_download_nothing(command, computer, hub, monkeypatch):
    monkeypatch.setattr("helpers.cli.doctor._kernel", list)
    main(["--backend", "builtin", *command.split()])
    assert (computer.engine, hub.asked) == (False, 0)


def test_nor_does_help(computer, capsys):
    with pytest.raises(SystemExit):
        main(["--backend", "builtin", "--help"])
    assert "--backend NAME" in capsys.readouterr().out and not computer.engine


def test_the_flag_overrides_the_file_and_is_kept_from_jupyterlab(env_file, computer, capsys):
    env_file.write_text("COURSE_BACKEND=builtin")
    assert main(["--port=1", "--backend", "simulator", "--no-browser"]) == 0
    assert capsys.readouterr().out == "opened --port=1 --no-browser\n"
    assert not computer.engine


def test_a_faulty_env_file_still_lets_jupyterlab_open(env_file, capsys):
    env_file.write_text("COURSE_BACKEND=groq")
    assert main([]) == 0 and capsys.readouterr().out == "opened\n"


@pytest.mark.parametrize("name", ["", "ollama", "sk-secret"])
def test_an_unknown_backend_is_refused_and_not_repeated(name, capsys):
    assert main([f"--backend={name}"]) == 1
    out, error = capsys.readouterr()
    assert "Unknown backend" in error and "builtin" in error and "secret" not in out + error


def test_the_default_start_imports_nothing_of_this():
    code = (
        "import sys; from helpers.cli import first_use; assert first_use.ready_to_start(); "
        "assert not [name for name in sys.modules if 'backends.builtin' in name]"
    )
    subprocess.run([sys.executable, "-c", code], env=os.environ, check=True)


def test_finding_the_file_imports_none_of_the_extra():
    code = (
        "import sys; from helpers.backends.builtin import files, prepare; "
        "assert not set(files.EXTRA) & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


# The default model


def test_the_pin_is_for_the_default_model():
    assert PINNED["repo"] == DEFAULT


def test_the_two_locks_agree_so_that_neither_install_undoes_the_other():
    def pins(name):
        lines = (ROOT / name).read_text().splitlines()
        return {line.split()[0] for line in lines if not line.startswith("#")}

    base, extra = pins("requirements.txt"), pins("requirements-builtin.txt")
    added = {pin.partition("==")[0].replace("-", "_") for pin in extra - base}
    assert added >= set(files.EXTRA)
    assert not added & {pin.partition("==")[0].replace("-", "_") for pin in base}


def test_it_says_what_is_to_come_before_it_installs_anything(monkeypatch, capsys):
    monkeypatch.setattr(prepare, "_install_engine", Mock(side_effect=KeyboardInterrupt))
    assert main(["--backend", "builtin"]) == 130
    said = capsys.readouterr().out
    assert all(text in said for text in (DEFAULT, "MB", sys.prefix, str(files.cache_folder())))


def test_only_the_model_and_its_licence_stay_and_later_starts_are_silent(hub, capsys):
    path = prepare.prepare(DEFAULT)
    assert cached() == ["LICENSE.md", "small.gguf", "small.gguf.json"]
    assert "Apache License" in path.with_name("LICENSE.md").read_text("utf-8")
    capsys.readouterr()
    asked = hub.asked
    assert prepare.prepare(DEFAULT) == path
    assert (hub.asked, capsys.readouterr().out) == (asked, "")


@pytest.mark.parametrize("trouble", [KeyboardInterrupt(), SettingsError("no network")])
def test_a_stopped_download_goes_on_from_where_it_was(hub, trouble, capsys):
    hub.trouble = trouble
    assert main(["--backend", "builtin"]) in (1, 130)
    assert "opened" not in capsys.readouterr().out
    assert "not on this computer yet" in refusal(files.ready_file, DEFAULT)
    assert prepare.prepare(DEFAULT).read_bytes() == CONVERTED
    assert hub.sent == sum(map(len, SOURCES.values()))


def test_a_source_that_arrives_damaged_is_not_kept(hub):
    hub.files["model.safetensors"] = b"x" * 1000
    assert "arrived damaged" in refusal(prepare.prepare, DEFAULT)
    hub.files |= SOURCES
    assert prepare.prepare(DEFAULT).read_bytes() == CONVERTED


@pytest.mark.parametrize(
    ("faulty", "advice"),
    [
        (lambda sources, output: output.write_bytes(b"GGUF"), "not the file"),
        (Mock(side_effect=MemoryError), "Memory ran out"),
        (Mock(side_effect=PermissionError(errno.EACCES, "Permission denied")), "COURSE_CACHE"),
    ],
)
def test_a_failed_conversion_costs_no_second_download(hub, faulty, advice):
    builtin.granite.convert = faulty
    assert advice in refusal(prepare.prepare, DEFAULT)
    builtin.granite.convert, sent = convert, hub.sent
    assert prepare.prepare(DEFAULT).read_bytes() == CONVERTED and hub.sent == sent


@pytest.mark.parametrize("content", [b"", CONVERTED[:-1], CONVERTED[:-1] + b"x"])
def test_the_next_start_mends_a_damaged_file(content):
    path = prepare.prepare(DEFAULT)
    path.write_bytes(content)
    os.utime(path, (1, 1))  # as a later write would differ, on a clock of any coarseness
    advice = refusal(files.ready_file, DEFAULT)
    assert "damaged" in advice and "python start.py --backend builtin prepare" in advice
    assert main(["--backend", "builtin"]) == 0 and path.read_bytes() == CONVERTED


def test_prepare_finds_damage_that_left_no_trace():
    path = prepare.prepare(DEFAULT)
    before = path.stat()
    path.write_bytes(CONVERTED[:-1] + b"x")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert main(["prepare"]) == 0 and path.read_bytes() == CONVERTED


def test_a_cache_copied_from_another_computer_is_hashed_once(tmp_path, monkeypatch):
    prepare.prepare(DEFAULT)
    monkeypatch.setenv("COURSE_CACHE", str(shutil.copytree(files.cache_folder(), tmp_path / "私")))
    os.utime(files.cached_file(names.default_model()), (1, 1))
    monkeypatch.setattr(files, "sha256_of", Mock(wraps=files.sha256_of))
    assert files.ready_file(DEFAULT) == files.ready_file(DEFAULT)
    assert files.sha256_of.call_count == 1


# Disk, memory and platform


@pytest.mark.parametrize("model", [DEFAULT, "me/m:Q8_0"])
def test_a_full_disk_is_noticed_before_the_download(model, computer, hub, monkeypatch):
    computer.engine = True
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=3_000_000))
    assert "has 3 MB free" in refusal(prepare.prepare, model) and hub.sent == 0


def test_a_disk_that_fills_up_is_given_its_room_back(hub):
    hub.trouble = OSError(errno.ENOSPC, "No space left on device")
    assert "filled up" in refusal(prepare.prepare, DEFAULT) and cached() == []


@pytest.mark.parametrize("model", [DEFAULT, "me/m:Q8_0"])
@pytest.mark.parametrize("in_container", [False, True])
def test_too_little_memory_is_noticed_before_the_download(model, in_container, computer, hub):
    if in_container:
        room.CONTAINER_LIMITS[0].write_text("500000000\n")
    else:
        computer.memory.total = 5e8
    assert "allows 500 MB" in refusal(prepare.prepare, model) and hub.sent == 0


def test_memory_that_others_hold_draws_only_a_warning(computer, capsys):
    computer.memory.available = 2e8
    room.CONTAINER_LIMITS[0].write_text("max\n")
    prepare.prepare(DEFAULT)
    assert "only 200 MB are free" in capsys.readouterr().out


def test_with_no_wheel_no_model_is_fetched_and_the_simulator_is_offered(hub, monkeypatch, capsys):
    files.COURSE.mkdir()
    (files.COURSE / "start.py").write_text("raise SystemExit(1)")
    monkeypatch.setattr(prepare, "_install_engine", INSTALL_ENGINE)
    assert main(["--backend", "builtin"]) == 1 and hub.asked == 0
    error = capsys.readouterr().err
    assert "macOS 13" in error and "python start.py --backend simulator" in error


def test_an_engine_that_cannot_run_costs_no_download(hub, tmp_path, monkeypatch):
    (tmp_path / "xllamacpp.py").write_text("raise ImportError('a library is missing')")
    run, env = subprocess.run, {**os.environ, "PYTHONPATH": str(tmp_path)}
    monkeypatch.setattr(subprocess, "run", lambda *words, **how: run(*words, env=env, **how))
    monkeypatch.setattr(prepare, "_try_engine", TRY_ENGINE)
    assert "a library is missing" in refusal(prepare.prepare, DEFAULT) and hub.asked == 0


@pytest.mark.parametrize("function", [files.ready_file, prepare.prepare])
def test_nothing_is_installed_in_an_environment_of_ones_own(function, computer, monkeypatch):
    monkeypatch.setattr(files, "managed_by_start", lambda: False)
    advice = refusal(function, DEFAULT)
    assert ".[builtin]" in advice and "tool-calling-course --backend builtin prepare" in advice
    monkeypatch.setenv("JUPYTERHUB_USER", "learner")
    assert "class server does not offer" in refusal(function, DEFAULT)
    assert not computer.engine


# A bundle


def make_bundle(*held):
    for name in ("wheels/targets.txt", *held):
        (files.COURSE / name).parent.mkdir(parents=True, exist_ok=True)
        (files.COURSE / name).write_bytes(CONVERTED)


def test_a_bundle_without_the_model_says_so():
    make_bundle()
    assert "made without the builtin model" in refusal(prepare.prepare, DEFAULT)


def test_a_bundles_model_is_checked_and_needs_no_hub(hub):
    make_bundle("wheels/xllamacpp-1-any.whl", "model/small.gguf")
    fetch.bundled_file().write_bytes(CONVERTED[:-1])
    assert "Unpack the whole bundle again" in refusal(prepare.prepare, DEFAULT)
    fetch.bundled_file().write_bytes(CONVERTED)
    assert prepare.prepare(DEFAULT).read_bytes() == CONVERTED and hub.asked == 0


# Other models


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("me/m/a.Q8_0.gguf", HubModel("me/m", file="a.Q8_0.gguf")),
        ("me/m/Q8/a-00002-of-00002.gguf", HubModel("me/m", file="Q8/a-00001-of-00002.gguf")),
        ("me/m:q8_0", HubModel("me/m", quantization="q8_0")),
        ("me/m", HubModel("me/m")),
        ("hf.co/me/m:latest", HubModel("me/m")),
        ("hf.co/me/m:Q8_0", HubModel("me/m", quantization="Q8_0")),
        ("https://huggingface.co/me/m/", HubModel("me/m")),
        ("https://huggingface.co/me/m/tree/main", HubModel("me/m")),
        ("https://huggingface.co/me/m/blob/v2/a.gguf", HubModel("me/m", "v2", "a.gguf")),
        (
            "https://hf.co/me/m/resolve/main/a%2B.gguf?download=true",
            HubModel("me/m", file="a+.gguf"),
        ),
        ("https://huggingface.co/me/m?show_file_info=a.gguf", HubModel("me/m", file="a.gguf")),
    ],
)
def test_the_ways_to_name_a_model(typed, meant):
    assert names.parse(typed) == meant


@pytest.mark.parametrize(
    "typed",
    [
        *("qwen3:8b", "../m", "hf.co/me/m/%2E%2E/a.gguf", "me/m/a.bin", "gone.gguf", "~/gone.gguf"),
        *("models/gone.gguf", "me/m/../../a.gguf", "https://example.invalid/me/m/a.gguf"),
    ],
)
def test_a_name_that_means_nothing_is_refused_with_no_request(typed, hub, computer):
    assert "COURSE_MODEL" in refusal(prepare.prepare, typed)
    assert (hub.asked, computer.engine) == (0, False)


@pytest.mark.parametrize(
    ("quantization", "file"),
    [("q4_k", "m.Q4_K.gguf"), ("F16", "m-F16.gguf"), ("Q8_0", "Q8_0/m-Q8_0-00001-of-00002.gguf")],
)
def test_a_quantization_picks_its_own_file(quantization, file):
    decoys = ["m-Q4_K_M.gguf", "m-BF16.gguf", "mmproj-F16.gguf", "m-UD-F16.gguf", "../Q4_K.gguf"]
    listed = [*decoys, *reversed(names.pieces(file))]
    assert HubModel("me/m", quantization=quantization).choose(listed) == file


def test_another_model_is_fetched_once_under_either_name(hub, capsys):
    path = prepare.prepare("me/m:q8_0")
    assert path.read_bytes() == b"GGUF eight" and "me/m/m-Q8_0.gguf" in capsys.readouterr().out
    asked = hub.asked
    assert prepare.prepare("me/m/m-Q8_0.gguf") == files.ready_file("me/m:Q8_0") == path
    assert hub.asked == asked
    assert "not on this computer yet" in refusal(files.ready_file, "me/m:Q4_K_M")


def test_a_model_in_pieces_is_ready_only_with_all_of_them(hub):
    pieces = names.pieces("m-F16-00001-of-00002.gguf")
    hub.files |= {name: b"GGUF" + name.encode() for name in pieces}
    first = prepare.prepare("me/m:F16")
    assert first.name == pieces[0]
    first.with_name(pieces[1]).unlink()
    assert "damaged" in refusal(files.ready_file, "me/m:F16")
    assert prepare.prepare("me/m:F16").with_name(pieces[1]).exists()


def test_a_wrong_quantization_lists_the_files_that_there_are(hub):
    assert "me/m/m-Q8_0.gguf" in refusal(prepare.prepare, "me/m:Q5_0")
    hub.files = SOURCES
    assert "has no GGUF file" in refusal(prepare.prepare, "me/m")


def test_a_download_that_is_no_gguf_is_not_kept(hub):
    hub.files["page.gguf"] = b"<html>"
    assert "not a GGUF" in refusal(prepare.prepare, "me/m/page.gguf") and cached() == []


@pytest.mark.parametrize(("content", "status"), [(b"GGUF mine", 0), (b"<html>", 1)])
def test_a_learners_own_file_is_only_read(content, status, hub, tmp_path, monkeypatch):
    mine = tmp_path / "typed here" / "私の.gguf"
    mine.parent.mkdir()
    mine.write_bytes(content)
    monkeypatch.setenv("COURSE_STARTED_IN", str(mine.parent))
    monkeypatch.setenv("COURSE_MODEL", mine.name)
    assert main(["--backend", "builtin"]) == status
    assert os.environ["COURSE_MODEL"] == str(mine)
    assert (list(mine.parent.iterdir()), mine.read_bytes(), hub.asked) == ([mine], content, 0)
