"""A run folder."""

import shutil
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from seqmix.config import Config
from seqmix.errors import SeqmixError
from seqmix.store.evidence import Evidence, read_evidence, write_evidence
from seqmix.store.files import (
    PARTIAL,
    Log,
    Record,
    Say,
    claim_folder,
    read_json,
    reading,
    refuse_taken,
    write_atomically,
    write_json,
)
from seqmix.store.migrations import FORMAT, migrate
from seqmix.store.weights import Best, read_best, write_best

BEAM = "_beam"  # after a split's name, for what beam search made of it
_MANIFEST, _RESULT, _BEST = "run.json", "result.json", "best.safetensors"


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
        self._tokenizers = self.path / "tokenizers.json"

    def is_run(self) -> bool:
        return (self.path / _MANIFEST).is_file()

    def check_free(self) -> None:
        refuse_taken(self.path, _MANIFEST, "run")

    def claim(self, waiting: Say | None = None) -> AbstractContextManager[None]:
        if self.is_run():
            self.manifest()
        return claim_folder(self.path, _MANIFEST, "run", waiting)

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
        return self._tokenizers.exists()

    def tokenizers(self) -> dict[str, Any]:
        return read_json(self._tokenizers)

    def save_tokenizers(self, tokenizers: dict[str, Any]) -> None:
        write_json(self._tokenizers, tokenizers)

    def stage_path(self, stage: int) -> Path:
        return self.path / "stages" / str(stage)

    def best_path(self, stage: int) -> Path:
        return self.stage_path(stage) / _BEST

    def has_best(self, stage: int) -> bool:
        return self.best_path(stage).exists()

    def stage_with_weights(self, stage: int | None = None) -> int:
        """`stage`, or by default the latest. One that has finished counts, if it has lost them."""
        count = len(self.manifest().config.stages)
        stages = [i for i in range(count) if self.has_best(i) or self.has_finished(i)]
        if not stages:
            raise SeqmixError(f"{self.path} has no weights yet.")
        if stage is not None and stage not in stages:
            raise SeqmixError(f"{self.path} has weights for stages {stages}, but not for {stage}.")
        return stages[-1] if stage is None else stage

    def best(self, stage: int) -> Best:
        return read_best(self.best_path(stage))

    def save_best(self, stage: int, best: Best) -> None:
        write_best(self.best_path(stage), best)

    def save_outputs(self, stage: int, split: str, lines: Sequence[str]) -> None:
        text = "".join(f"{line}\n" for line in lines)
        write_atomically(self.stage_path(stage) / f"{split}.txt", text.encode())

    def outputs(self, stage: int, split: str) -> list[str]:
        with reading(path := self.stage_path(stage) / f"{split}.txt"):
            return path.read_bytes().decode().split("\n")[:-1]

    def save_evidence(self, stage: int, split: str, evidence: Evidence) -> None:
        write_evidence(self.stage_path(stage) / f"{split}.json", evidence)

    def evidence(self, stage: int, split: str) -> Evidence | None:
        """A stage that was finished in format 1 has none."""
        path = self.stage_path(stage) / f"{split}.json"
        return read_evidence(path) if path.exists() else None

    def finish_stage(self, stage: int, result: Record) -> None:
        write_json(self.stage_path(stage) / _RESULT, result)

    def has_finished(self, stage: int) -> bool:
        return (self.stage_path(stage) / _RESULT).exists()

    def results(self) -> list[Record]:
        """The result of each stage that has finished."""
        files = (x for name in (_BEST, _RESULT) for x in self.path.glob(f"stages/*/{name}"))
        last = max((int(x.parent.name) for x in files if x.parent.name.isdecimal()), default=0)
        # A stage that another followed had finished, so its result must not be missing.
        count = last + self.has_finished(last)
        return [read_json(self.stage_path(stage) / _RESULT) for stage in range(count)]

    def divergence(self) -> Record | None:
        """The line of the log that says so, if the run diverged in a stage that is still there."""
        last = (r for r in self.metrics.read()[-1:] if r["kind"] == "diverged")
        return next((r for r in last if self.has_best(r["stage"])), None)

    def is_past(self, stage: int) -> bool:
        """Whether this stage has finished, or never will, as it or an earlier one diverged."""
        if self.has_finished(stage):
            return True
        record = self.divergence()
        return record is not None and record["stage"] <= stage

    def rewind_logs(self, stage: int, step: int) -> None:
        """Forget what was logged after the checkpoint at `step`. At 0, the stage starts afresh."""
        last = (stage, step or -1)
        for log in (self.metrics, self.samples):
            log.replace(r for r in log.read() if (r["stage"], r["step"]) <= last)

    def adopt(self, donor: "RunFolder", stage: int) -> None:
        """Copy a stage that has finished or diverged in a run that is the same up to there."""
        donor.best(stage)  # damaged weights must not spread
        result = donor.stage_path(stage) / _RESULT
        for path in sorted(set(donor.stage_path(stage).iterdir()) - {result}):
            write_atomically(self.stage_path(stage) / path.name, path.read_bytes())
        for ours, theirs in ((self.samples, donor.samples), (self.metrics, donor.metrics)):
            earlier = [record for record in ours.read() if record["stage"] < stage]
            ours.replace(earlier + [record for record in theirs.read() if record["stage"] == stage])
        if result.exists():
            self.finish_stage(stage, read_json(result))

    def branch(self, path: str | Path, stages: int) -> None:
        """Copy the first `stages` finished stages to a new run, which can go on differently."""
        manifest, branch = self.manifest(), RunFolder(path)
        if not 0 < stages <= len(self.results()):
            raise SeqmixError(f"{self.path} has {len(self.results())} finished stages.")
        if branch.path.exists():
            raise SeqmixError(f"{branch.path} exists already.")
        draft = RunFolder(branch.path.with_name(branch.path.name + PARTIAL))
        with draft.claim():
            shutil.rmtree(draft.path / "stages", ignore_errors=True)  # of a try that failed
            config = manifest.config.model_copy(update={"stages": manifest.config.stages[:stages]})
            draft.save_manifest(manifest.model_copy(update={"config": config}))
            draft.save_tokenizers(self.tokenizers())
            for stage in range(stages):
                draft.adopt(self, stage)
        draft.path.rename(branch.path)
