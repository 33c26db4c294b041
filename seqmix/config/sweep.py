"""From a config's `sweep` key to the config of each member."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from seqmix.config.code import digest
from seqmix.config.naming import label, member_name, short_keys
from seqmix.config.overrides import covers, opened, with_value
from seqmix.config.reading import ConfigLike, check, overridden, read_values
from seqmix.config.schema import MAX_SEED, Config
from seqmix.errors import SeqmixError, check_whole

MAX_MEMBERS = 10_000
_LONGEST_NAME = 120  # in bytes

Grid = dict[str, list[Any]]


class Point(NamedTuple):
    name: str  # of its folder
    arm: str | None
    settings: dict[str, Any]  # its values of the grid's keys, as numbers or text
    config: Config
    fresh_seeds: Sequence[int] = ()  # on which it is trained again, if it is chosen


class Sweep(NamedTuple):
    points: list[Point]
    slurm: dict[str, Any]


class _Arm(NamedTuple):
    name: str | None
    overrides: dict[str, Any]
    grid: Grid
    fresh_seeds: list[int]


def read_sweep(
    config: ConfigLike, overrides: Sequence[str] = (), over: Mapping[str, Any] | None = None
) -> Sweep:
    """`over` takes the place of the config's `sweep`."""
    if isinstance(config, str | Path):
        source, values = str(config), read_values(Path(config), overrides)
        home = f"{Path(config).parent.absolute()}/"
    else:
        source, values = "config", overridden(opened(config), overrides)
        home = f"{Path.cwd()}/"
    section = _section(over or values.get("sweep"), "sweep")
    arms = _arms(section, source)
    _refuse_overruled(overrides, arms)
    if (count := sum(math.prod(map(len, arm.grid.values())) for arm in arms)) > MAX_MEMBERS:
        raise SeqmixError(f"{source}: the sweep has {count:,} members, of {MAX_MEMBERS:,} at most.")

    short = short_keys([key for arm in arms for key in arm.grid])
    points = []
    for arm in arms:
        for chosen in _combinations(arm):
            settings = {key: label(value, home) for key, value in chosen.items()}
            name = member_name(arm.name, settings, short)
            changed = _changed(values, arm.overrides | chosen)
            checked = check(changed, f"{source}, {name}")
            points.append(Point(name, arm.name, settings, checked, arm.fresh_seeds))
    _check_fresh_seeds(points)
    return Sweep(_with_folder_names(points), _section(values.get("slurm"), "slurm"))


def on_fresh_seeds(points: Sequence[Point]) -> list[Point]:
    short = short_keys(["seed", *(key for point in points for key in point.settings)])

    def reseeded(point: Point, seed: int) -> Point:
        settings = point.settings | {"seed": seed}
        config = point.config.model_copy(update={"seed": seed})
        return Point(member_name(point.arm, settings, short), point.arm, settings, config)

    return _with_folder_names([reseeded(x, seed) for x in points for seed in x.fresh_seeds])


def _pop_fresh_seeds(section: dict[str, Any], place: str, default: list[int]) -> list[int]:
    if "confirm" not in section:
        return default
    seeds = _grid({"confirm": section.pop("confirm")}, place).get("confirm", [])
    for seed in seeds:
        check_whole(f"A seed of {place}.confirm", seed, 0, MAX_SEED)
    return seeds


def _check_fresh_seeds(points: list[Point]) -> None:
    fresh = {seed for point in points for seed in point.fresh_seeds}
    if used := fresh & {point.config.seed for point in points}:
        raise SeqmixError(
            f"sweep.confirm: the sweep tunes on seed {min(used)}, so it is not fresh."
        )


def _arms(sweep: dict[str, Any], source: str) -> list[_Arm]:
    named = _section(sweep.pop("arms", None), "sweep.arms")
    fresh_seeds = _pop_fresh_seeds(sweep, "sweep", [])
    grid, arms = _grid(sweep, "sweep"), []
    for name, overrides in named.items():
        overrides = _section(overrides, f"sweep.arms.{name}")
        key = f"sweep.arms.{name}.sweep"
        own = _section(overrides.pop("sweep", None), key)
        own_seeds = _pop_fresh_seeds(own, key, fresh_seeds)
        inherited = {
            key: values
            for key, values in grid.items()
            if not any(covers(x, key) and covers(key, x) for x in overrides)
        }
        arms.append(_Arm(name, overrides, inherited | _grid(own, key), own_seeds))
    if not grid and not arms:
        raise SeqmixError(
            f"{source}: there is nothing to sweep. Add a grid, as in `sweep: {{seed: [0, 1, 2]}}`."
        )
    arms = arms or [_Arm(None, {}, grid, fresh_seeds)]
    for key in (key for arm in arms for key in arm.overrides | arm.grid):
        if key.split(".")[0] in ("hardware", "slurm", "sweep", "arms"):
            raise SeqmixError(f"{source}: {key} holds for the whole sweep, and cannot be swept.")
    return arms


def _section(value: Any, key: str) -> dict[str, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise SeqmixError(f"{key}: expected keys and values, not {value!r}.")
    return {str(name): child for name, child in (value or {}).items()}


def _grid(section: dict[str, Any], place: str) -> Grid:
    """With the seed last, so that the seeds of one setting are neighbours."""
    grid = {}
    for key in sorted(section, key=lambda key: key == "seed"):
        values = section[key].tolist() if hasattr(section[key], "tolist") else section[key]
        if values is None:
            continue
        if type(values) not in (list, tuple, range) or not values:
            raise SeqmixError(
                f"{place}.{key}: expected a list of values, not {values!r}. A sweep's keys are "
                "dotted, as in `model.width: [64, 128]`, and named arms go under `arms`."
            )
        if len(values) > MAX_MEMBERS:
            raise SeqmixError(f"{place}.{key}: a sweep has {MAX_MEMBERS:,} members at most.")
        grid[key] = [x.item() if hasattr(x, "item") else x for x in values]
        shown, count = Counter(repr(label(x)) for x in grid[key]).most_common(1)[0]
        if count > 1:
            raise SeqmixError(
                f"{place}.{key}: {shown} is there twice. Objects that look alike need named arms."
            )
    return grid


def _refuse_overruled(overrides: Sequence[str], arms: list[_Arm]) -> None:
    for dotted in (override.partition("=")[0] for override in overrides):
        if all(any(covers(key, dotted) for key in arm.overrides | arm.grid) for arm in arms):
            raise SeqmixError(
                f"{dotted}: the sweep sets this for every member, so it would have no effect. "
                f"Write 'sweep.{dotted}=[...]' or 'sweep.arms.NAME.{dotted}=...'."
            )


def _combinations(arm: _Arm) -> Iterator[dict[str, Any]]:
    """A key inside something that is set to null, such as a dropped stage, does not count."""
    seen = set()
    for values in itertools.product(*arm.grid.values()):
        chosen = dict(zip(arm.grid, values, strict=True))
        dropped = tuple(f"{key}." for key, x in (arm.overrides | chosen).items() if x is None)
        chosen = {key: value for key, value in chosen.items() if not key.startswith(dropped)}
        if (identity := tuple((key, id(value)) for key, value in chosen.items())) not in seen:
            seen.add(identity)
            yield chosen


def _changed(values: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    for dotted in sorted(changes, key=lambda key: key.count(".")):  # the more specific key wins
        values = with_value(values, dotted, changes[dotted])
    if isinstance(stages := values["stages"], list):
        values = values | {"stages": [stage for stage in stages if stage is not None]}
    return values


def _with_folder_names(points: list[Point]) -> list[Point]:
    """A name that a shell or a file system might trip over is made plain, and gets a hash."""
    uses = Counter(point.name.casefold() for point in points)

    def folder_name(point: Point) -> str:
        plain = re.sub(r"[^\w.,=+-]+", "_", point.name).strip(".-")
        plain = plain.encode()[:_LONGEST_NAME].decode(errors="ignore")
        if plain and plain == point.name and uses[plain.casefold()] == 1:
            return plain
        return f"{plain}_{digest(repr((point.arm, point.settings)).encode())[:8]}"

    return [point._replace(name=folder_name(point)) for point in points]
