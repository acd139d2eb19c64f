"""Brings a model into the cache. It needs the builtin extra, which prepare.py has seen to."""

import errno
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from helpers.backends.builtin import files, names, room
from helpers.backends.builtin.names import HubModel, RemoteFile
from helpers.backends.errors import SettingsError
from helpers.language import _
from helpers.resources import DATA

LICENCE = DATA / "builtin/LICENSE.md"


def fetch(model: HubModel) -> None:
    """Whatever stops this, the next call goes on from where it got to."""
    with _one_at_a_time():
        path = files.cached_file(model)
        if path and files.is_whole(path):  # Another start has just done it.
            return
        scratch = scratch_of(model)
        try:
            scratch.mkdir(parents=True, exist_ok=True)
            if model == names.default_model():
                _fetch_default(model, scratch)
            else:
                _fetch_gguf(model, scratch)
        except KeyboardInterrupt:
            print("\n" + _("Run this again to go on from where the download stopped."))
            raise
        except OSError as error:
            # numpy reports a full disk with no error number.
            if error.errno == errno.ENOSPC or shutil.disk_usage(scratch.parent).free < room.MB:
                shutil.rmtree(scratch, ignore_errors=True)
                raise SettingsError(
                    _(
                        "The disk that holds {folder} filled up, so the unfinished download was "
                        "removed. Make room, and run this again.",
                        folder=files.cache_folder(),
                    )
                ) from None
            raise
        shutil.rmtree(scratch)


def scratch_of(model: HubModel) -> Path:
    return files.folder_of(model) / "unfinished"


def bundled_file() -> Path:
    """Where classroom/bundle.py puts the default model."""
    return files.COURSE / "model" / str(names.default_model().file)


def default_sources() -> list[RemoteFile]:
    return [RemoteFile(**each) for each in names.pinned()["sources"]]


def check_room_for_default() -> None:
    size = names.pinned()["prepared"]["size"]
    room.check_memory(size)
    if not bundled_file().exists():
        size += _still_to_come(default_sources(), scratch_of(names.default_model()))
    room.check_disk(files.cache_folder(), size)


def _fetch_default(model: HubModel, scratch: Path) -> None:
    prepared, draft = RemoteFile(**names.pinned()["prepared"]), scratch / "draft"
    if bundled_file().exists():
        shutil.copyfile(bundled_file(), draft)
        advice = _("The bundle's copy of the model is damaged. Unpack the whole bundle again.")
    else:
        _download_and_convert(model, scratch, draft)
        advice = _(
            "The converted model is not the file that the course was tested with, so it was not "
            "kept. Run this again. If it fails again, set COURSE_MODEL to a ready-made GGUF file."
        )
    sha256 = files.sha256_of(draft)
    if sha256 != prepared.sha256:
        draft.unlink()
        raise SettingsError(advice)
    for source in default_sources():  # now, since nothing would come back for them after a kill
        _partial(source, scratch).unlink(missing_ok=True)
    shutil.copyfile(LICENCE, files.folder_of(model) / LICENCE.name)
    files.keep(draft, sha256, files.folder_of(model) / prepared.name)


def _download_and_convert(model: HubModel, scratch: Path, draft: Path) -> None:
    from helpers.backends.builtin import granite, hub

    sources = default_sources()
    hub.describe(model, sources[0].name)  # With no network this fails at once; a download retries.
    for source in sources:
        _download(model, source, scratch)
    print(_("Converting the model. This is done only once."))
    try:
        granite.convert({source.name: _partial(source, scratch) for source in sources}, draft)
    except MemoryError:
        raise SettingsError(
            _("Memory ran out during the conversion. Close other programs, and run this again.")
        ) from None


def _fetch_gguf(model: HubModel, scratch: Path) -> None:
    from helpers.backends.builtin import hub

    folder = files.folder_of(model)
    name = model.file or _choose(model, hub.list_files(model))
    pieces = [hub.describe(model, piece) for piece in names.pieces(name)]
    room.check_memory(sum(piece.size for piece in pieces))
    wanted = [piece for piece in pieces if not files.is_intact(folder / piece.name)]
    announce_download(f"{model.repo}/{name}", wanted, folder)
    room.check_disk(folder, _still_to_come(wanted, scratch))
    for piece in wanted:
        sha256, path = _download(model, piece, scratch), _partial(piece, scratch)
        if not files.is_gguf(path):
            path.unlink()
            raise SettingsError(_("{name} is not a GGUF file.", name=piece.name))
        files.keep(path, sha256, folder / piece.name)


def announce_download(name: str, wanted: list[RemoteFile], folder: Path) -> None:
    print(
        _(
            "The model {name} ({size} MB) will be downloaded from Hugging Face to {folder}",
            name=name,
            size=room.megabytes(sum(file.size for file in wanted)),
            folder=folder,
        )
    )


def _choose(model: HubModel, listed: list[str]) -> str:
    if name := model.choose(listed):
        return name
    if others := names.models_among(listed):
        raise SettingsError(
            _(
                "{repo} has no {quantization} file. Set COURSE_MODEL to one of these:",
                repo=model.repo,
                quantization=model.quantization,
            )
            + "".join(f"\n  {model.repo}/{name}" for name in others)
        )
    raise SettingsError(
        _(
            "{repo} has no GGUF file. Set COURSE_MODEL to a repository that has, which often "
            "ends in -GGUF, or remove it to use the default.",
            repo=model.repo,
        )
    )


def _download(model: HubModel, file: RemoteFile, scratch: Path) -> str:
    """Complete and verify the file in `scratch`, and return its hash."""
    from helpers.backends.builtin import hub

    path = _partial(file, scratch)
    if _size_of(path) > file.size:
        path.unlink()
    hub.download(model, file, path)
    sha256 = files.sha256_of(path)
    if file.sha256 not in (None, sha256):
        path.unlink()
        raise SettingsError(
            _("{name} arrived damaged, and was removed. Run this again.", name=file.name)
        )
    return sha256


def _partial(file: RemoteFile, scratch: Path) -> Path:
    """Named by its content, so that one version's start is never given another's end."""
    return scratch / f"{(file.sha256 or '')[:16]}-{file.size}.part"


def _still_to_come(wanted: list[RemoteFile], scratch: Path) -> int:
    return sum(file.size - _size_of(_partial(file, scratch)) for file in wanted)


def _size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    """The system releases this lock when its holder ends, even by a kill."""
    import filelock

    lock = filelock.FileLock(files.cache_folder() / "download.lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        print(_("Another start is downloading a model. Waiting for it to finish."))
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
