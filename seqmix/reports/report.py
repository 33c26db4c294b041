"""`seqmix.read_report`: the comparison of a folder's runs, in each of its forms."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seqmix.errors import SeqmixError, suggestion
from seqmix.reports import sheets
from seqmix.reports.formats import FORMATS, as_csv
from seqmix.reports.members import Member, read_members
from seqmix.reports.table import Table, make_tables
from seqmix.store.files import claim_folder, write_atomically

_MARK = ".seqmix-report"


@dataclass(frozen=True, repr=False)
class Report:
    path: Path
    members: list[Member]
    tables: list[Table]  # scores that cannot be compared are in separate ones
    notes: list[str]

    @property
    def arms(self) -> list[dict[str, Any]]:
        """Each arm's chosen setting, scores and test, as `pandas.DataFrame` takes them."""
        return [record for table in self.tables for record in sheets.arm_records(table)]

    def best(self, arm: str) -> list[Path]:
        """The run folders of the arm's chosen setting, one for each seed."""
        arms = {x.name: x for table in self.tables for x in table.arms}
        if arm not in arms:
            raise SeqmixError(f"There is no arm '{arm}' with a score. {suggestion(arm, arms)}")
        return [member.folder.path for member in arms[arm].chosen.finished.values()]

    def render(self, form: str = "text") -> str:
        """As text, markdown, latex, csv or html, or as an svg of the gains."""
        if form == "svg":
            from seqmix.reports.gain_plot import plot_gains

            return plot_gains(self.tables)
        if form == "html":
            from seqmix.reports.page import render_page  # matplotlib is slow to import

            return render_page(self.path.name, self.members, self.tables, self.notes)
        if form == "csv":
            return "\n".join(as_csv(sheets.arm_records(table)) for table in self.tables)
        if form not in FORMATS:
            raise SeqmixError(
                f"There is no '{form}'. {suggestion(form, [*FORMATS, 'csv', 'html', 'svg'])}"
            )
        style, blocks = FORMATS[form], []
        for table in self.tables:
            for view in table.views:
                cautions = table.cautions() if view is table else []
                notes = [*sheets.verdicts(view), *cautions, sheets.caption(view)]
                blocks += [style.sheet(sheets.summary(view)), style.notes(notes)]
        if (failures := sheets.failures(self.members)).rows:
            blocks.append(style.sheet(failures))
        blocks.append(style.notes(self.notes))
        return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"

    def write(self, out: str | Path | None = None) -> Path:
        """Write every form into a folder, by default `report` beside the runs. Returns the page."""
        folder = Path(out or self.path / "report")
        forms = {"index.html": "html", "table.md": "markdown", "table.tex": "latex"}
        forms |= {"gains.svg": "svg"} if any(table.gains for table in self.tables) else {}
        files = {_MARK: ""} | {name: self.render(form) for name, form in forms.items()}
        for number, table in enumerate(self.tables, 1):
            suffix = f"-{number}" * (number > 1)
            files[f"table{suffix}.csv"] = as_csv(sheets.arm_records(table))
            files[f"members{suffix}.csv"] = as_csv(sheets.member_records(table))
        files[_MARK] = "\n".join(files)
        with claim_folder(folder, _MARK, "report"):
            earlier = (folder / _MARK).read_text().split() if (folder / _MARK).exists() else []
            for path in folder.iterdir():
                if path.name in earlier and path.name not in files:
                    path.unlink()
            for name, text in files.items():
                write_atomically(folder / name, text.encode(errors="replace"))
        return folder / "index.html"

    def __repr__(self) -> str:
        return self.render().rstrip()

    def _repr_markdown_(self) -> str:
        return self.render("markdown")


def read_report(
    path: str | Path,
    baseline: str | None = None,
    by: Sequence[str] | None = None,
    test: bool = True,
) -> Report:
    """Compare the runs of a sweep, or those in any folder. It reads no data and writes nothing.

    Args:
        baseline: The arm that the others are tested against. By default the first.
        by: Keys of the grid whose values get rows of their own. The others are tuned on
            validation. By default none if the arms are named, and otherwise all but the rates.
        test: If false, no test score is shown, and the arms are tested on validation.
    """
    path = Path(path).expanduser().absolute()
    members, notes = read_members(path, [by] if isinstance(by, str) else by)
    arms = dict.fromkeys(member.arm for member in members)
    if baseline is not None and baseline not in arms:
        raise SeqmixError(f"There is no arm '{baseline}'. {suggestion(baseline, arms)}")
    tables = make_tables(members, baseline, test)
    notes += ["These tables differ in metric, signature or sentences."] * (len(tables) > 1)
    return Report(path, members, tables, notes)
