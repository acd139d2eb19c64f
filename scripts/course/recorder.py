"""Runs inside a lesson's kernel: where a recording would be replayed, ask the real model first."""

import json
from datetime import date
from pathlib import Path

import httpx2

from helpers.backends import recordings
from helpers.backends.builtin.relay import located
from helpers.backends.settings import BUILTIN, Settings
from helpers.calling.messages import Json
from helpers.cli import lessons


def file_for(lesson: Path, language: str) -> Path:
    recordings.FOLDER.mkdir(exist_ok=True)
    return recordings.FOLDER / f"{lessons.number(lesson)}.{language}.jsonl"


def ask(path: str, request: Json) -> Json:
    engine = located(Settings(BUILTIN, recordings.MODEL))
    response = httpx2.post(
        engine.base_url + path.rpartition("/v1")[2],
        json=request,
        headers={"authorization": f"Bearer {engine.key}"},
        timeout=engine.provider["timeout"],
        trust_env=False,
    )
    return {
        "digest": recordings.digest(request),
        "model": recordings.MODEL,
        "date": date.today().isoformat(),
        "reply": response.raise_for_status().text,
    }


def record_into(file: str) -> None:
    located(Settings(BUILTIN, recordings.MODEL))  # The SDK would hide why the model is missing.
    made: dict[str, Json] = {}
    # A request has one reply in the whole course, or the conversation after it could not be found.
    replaced = Path(file).with_suffix(".jsonl")
    others = recordings.read(set(recordings.FOLDER.glob("*.jsonl")) - {replaced})

    def find(path: str, request: Json) -> Json:
        digest = recordings.digest(request)
        if digest not in made:
            made[digest] = others.get(digest) or ask(path, request)
            with Path(file).open("a", encoding="utf-8", newline="\n") as lines:
                print(json.dumps(made[digest], ensure_ascii=False), file=lines)
        return made[digest]

    recordings.find = find
