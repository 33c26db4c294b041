"""A run folder."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
from pydantic import BaseModel, ValidationError

from seqmix.config import Config
from seqmix.errors import SeqmixError
from seqmix.store.files import PARTIAL, Log, Record, read_json, write_atomically, write_json
from seqmix.store.migrations import FORMAT, migrate
from seqmix.store.weights import Best, read_best, write_best

_MANIFEST, _LOCK = "run.json", ".lock"


class Manifest(BaseModel):
    format: int = FORMAT
    config: Config  # with every default that depends on the data filled in
    fingerprints: dict[str, str]  # of each input, by its key in the config
    output_limit: dict[str, float]
    versions: dict[str, str]


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().absolute()
        self.metrics = Log(self.path / "metrics.jsonl")
        self.samples = Log(self.path / "samples.jsonl")
        self.checkpoints = self.path / "checkpoints"

    def is_run(self) -> bool:
        return (self.path / _MANIFEST).is_file()

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Become the only writer. A folder that holds anything but a run is left untouched."""
        if self.is_run():
            self.manifest()
        elif self.path.is_file() or {p.name for p in self.path.glob("*")} - _LEFT_BY_A_KILL:
            raise SeqmixError(f"{self.path} exists and is not a run folder. Choose another.")
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / _LOCK).acquire(blocking=False)
        except filelock.Timeout:
            raise SeqmixError(f"Another process is training in {self.path}.") from None
        with lock:
            yield

    def manifest(self) -> Manifest:
        if not self.is_run():
            raise SeqmixError(f"{self.path} is not a run folder: it has no {_MANIFEST}.")
        match values := read_json(self.path / _MANIFEST):
            case {"format": int(version)} if version > FORMAT:
                raise SeqmixError(
                    f"{self.path} has format {version}, and this seqmix reads up to {FORMAT}. "
                    "Upgrade seqmix."
                )
        try:
            return Manifest.model_validate(migrate(values))
        except (ValidationError, KeyError, TypeError):
            raise SeqmixError(f"{self.path / _MANIFEST} does not describe a seqmix run.") from None

    def save_manifest(self, manifest: Manifest) -> None:
        write_json(self.path / _MANIFEST, manifest.model_dump())

    def has_tokenizers(self) -> bool:
        return (self.path / "tokenizers.json").exists()

    def tokenizers(self) -> dict[str, Any]:
        return read_json(self.path / "tokenizers.json")

    def save_tokenizers(self, tokenizers: dict[str, Any]) -> None:
        write_json(self.path / "tokenizers.json", tokenizers)

    def stage_path(self, stage: int) -> Path:
        return self.path / "stages" / str(stage)

    def has_best(self, stage: int) -> bool:
        return (self.stage_path(stage) / "best.safetensors").exists()

    def stage_with_weights(self, stage: int | None = None) -> int:
        """`stage`, or by default the latest."""
        stages = [i for i in range(len(self.manifest().config.stages)) if self.has_best(i)]
        if not stages:
            raise SeqmixError(f"{self.path} has no weights yet.")
        if stage is not None and stage not in stages:
            raise SeqmixError(f"{self.path} has weights for stages {stages}, but not for {stage}.")
        return stages[-1] if stage is None else stage

    def best(self, stage: int) -> Best:
        return read_best(self.stage_path(stage) / "best.safetensors")

    def save_best(self, stage: int, best: Best) -> None:
        write_best(self.stage_path(stage) / "best.safetensors", best)

    def save_outputs(self, stage: int, split: str, lines: Sequence[str]) -> None:
        text = "".join(f"{line}\n" for line in lines)
        write_atomically(self.stage_path(stage) / f"{split}.txt", text.encode())

    def finish_stage(self, stage: int, result: Record) -> None:
        write_json(self.stage_path(stage) / "result.json", result)

    def results(self) -> list[Record]:
        """The result of each stage that has finished."""
        results: list[Record] = []
        while (path := self.stage_path(len(results)) / "result.json").exists():
            results.append(read_json(path))
        return results

    def rewind_logs(self, stage: int, step: int) -> None:
        """Forget what was logged after the checkpoint at `step`. At 0, the stage starts afresh."""
        last = (stage, step or -1)
        for log in (self.metrics, self.samples):
            log.keep(lambda record: (record["stage"], record["step"]) <= last)

    def branch(self, path: str | Path, stages: int) -> None:
        """Copy the first `stages` finished stages to a new run, which can go on differently."""
        manifest, branch = self.manifest(), RunFolder(path)
        if not 0 < stages <= len(self.results()):
            raise SeqmixError(f"{self.path} has {len(self.results())} finished stages.")
        if branch.path.exists():
            raise SeqmixError(f"{branch.path} exists already.")
        draft = RunFolder(branch.path.with_name(branch.path.name + PARTIAL))
        with draft.claim():
            config = manifest.config.model_copy(update={"stages": manifest.config.stages[:stages]})
            draft.save_manifest(manifest.model_copy(update={"config": config}))
            draft.save_tokenizers(self.tokenizers())
            for stage in range(stages):
                shutil.copytree(self.stage_path(stage), draft.stage_path(stage), dirs_exist_ok=True)
            for log in (self.metrics, self.samples):
                shutil.copy(log.path, draft.path)
            draft.rewind_logs(stages, 0)
        draft.path.rename(branch.path)


_LEFT_BY_A_KILL = {_LOCK, _MANIFEST + PARTIAL}
