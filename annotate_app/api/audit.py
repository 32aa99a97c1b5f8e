"""A report from score tables alone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from annotate_app import protocol as protocols
from annotate_app.contrasts import SystemSettings, choose_boundaries, choose_contrasts
from annotate_app.errors import AnnotateError, count, listing, suggest
from annotate_app.evidence import ROW_COLUMNS, Evidence, Look
from annotate_app.formats import detect, overrides, prompt_image_tables, scores, wide
from annotate_app.formats.options import ReadOptions
from annotate_app.formats.score_checks import check_range, distinct, parse_scale
from annotate_app.formats.tables import Table, from_rows
from annotate_app.protocol import OVERALL, Protocol
from annotate_app.records import NOT_SCORED, Batch, Range, ScoreRecord, fold
from annotate_app.report.result import Report
from annotate_app.stats.agreement import LEVELS

Source = pd.DataFrame | str | PathLike[str]
_DEFAULT_SCALE = (0.0, 100.0)


def _table_of(frame: pd.DataFrame, source: str, options: ReadOptions) -> Table:
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    # pandas holds whole numbers as floats beside a gap, which would turn the id 7 into "7.0".
    cells = frame.convert_dtypes().astype("str").fillna("").itertuples(index=False, name=None)
    return from_rows(source, list(map(str, frame.columns)), enumerate(cells, 1), options.columns)


def _read_table(table: Table, options: ReadOptions, batch: Batch) -> None:
    if table.has("prompt") and not table.has("system"):
        detect.read_any_table(table, options, batch)
        return
    if table.has("prompt"):
        prompt_image_tables.read_prompts(table.only("prompt_id", "prompt"), options, batch)
    table = wide.lengthen(table, None, batch)
    if table.has("score") or table.has("rater") or not table.has("prompt"):
        table.require("score")
        scores.read_scores(table, options, batch)


def _read(sources: Sequence[Source], options: ReadOptions) -> Batch:
    batch = Batch()
    for number, source in enumerate(sources, 1):
        if isinstance(source, pd.DataFrame):
            table = _table_of(source, f"data frame {number}", options)
            batch.headers.update(table.headers)
            _read_table(table, options, batch)
        else:
            detect.read_file(Path(source), options, batch, _read_table)
    overrides.apply(batch, options)
    return batch


def _component(record: ScoreRecord, key: str, protocol: Protocol | None) -> str:
    if protocol is None or key == OVERALL:
        return key
    kind = "generic" if key in protocol.generic_rows else key.partition(":")[0]
    if component := protocol.component_of(kind, key):
        return component
    near = suggest(key, protocol.generic_rows)
    raise record.origin.error(f"the protocol has no row {record.criterion!r}. {near}")


def _rows(
    records: Sequence[ScoreRecord], scales: Mapping[str, Range | None], protocol: Protocol | None
) -> pd.DataFrame:
    default = (protocol.scale.low, protocol.scale.high) if protocol else _DEFAULT_SCALE
    generic = protocol.generic_rows if protocol else {}
    keys = {fold(name): key for key, part in generic.items() for name in (key, part)}
    keys[OVERALL] = OVERALL
    # A criterion keeps its first spelling, whatever its case later.
    spelt = {n: keys.setdefault(fold(n), n) for n in dict.fromkeys(r.criterion for r in records)}
    keyed = (((r.kind, r.rater, r.image, r.sitting.block, spelt[r.criterion]), r) for r in records)
    lines = []
    for (kind, rater, image, block, key), record in distinct(keyed).items():
        scale = scales[kind] or record.scale or default
        check_range(record, scale, f"Give the scale with --{kind}-scale LOW HIGH.")
        low, high = (math.nan, math.nan) if math.isinf(scale[0]) else scale
        sitting, twin = record.sitting, record.sitting.same_as
        lines.append(
            {
                "prompt_id": image.prompt,
                "system": image.system,
                "sample": image.sample,
                "rater": rater,
                "kind": kind,
                "criterion": key,
                "component": _component(record, key, protocol),
                "score": record.value,
                "state": record.state,
                "scale_low": low,
                "scale_high": high,
                "block": block,
                "partial": sitting.partial,
                "same_as": twin.system if twin else "",
                "simulated": sitting.simulated,
                "flag": sitting.flag,
                "reason": record.reason,
                "version": record.version or 1,
            }
        )
    rows = pd.DataFrame(lines).assign(imported=True, excluded=False, seconds=math.nan)
    return rows.reindex(columns=list(ROW_COLUMNS), fill_value="").astype(ROW_COLUMNS)


def _choose_judges(records: list[ScoreRecord], judges: Sequence[str]) -> list[ScoreRecord]:
    known = sorted({record.rater for record in records if record.kind == "judge"})
    raters = {record.rater for record in records}
    for name in judges:
        if name not in raters:
            raise AnnotateError(
                f"--judge: there is no judge {name!r}. {suggest(name, known or raters)}"
            )
    if not judges:
        return records
    # In a table with no `kind`, naming a rater is what makes it a judge.
    return [
        replace(record, kind="judge")
        if record.rater in judges and record.rater not in known
        else record
        for record in records
        if record.kind == "human" or record.rater in judges
    ]


def _left_out(batch: Batch) -> dict[str, dict[str, None]]:
    found: dict[str, dict[str, None]] = {}
    for why, what in [
        *batch.skipped,
        *(("failed judge result", str(f.image)) for f in batch.failures),
    ]:
        found.setdefault(why, {})[what] = None
    return found


def _notes(rows: pd.DataFrame, batch: Batch, protocol: Protocol | None) -> list[str]:
    notes = list(dict.fromkeys(batch.notes))
    notes += [f"Left out, {why}: {listing(names)}." for why, names in _left_out(batch).items()]
    if empty := sum(r.state == NOT_SCORED and not r.sitting.flag for r in batch.scores):
        notes.append(f"Left out, and not counted as zero: {count(empty, 'empty score')}.")
    if protocol is None and rows["criterion"].str.startswith(("checklist:", "rubric:")).any():
        notes.append(
            "An image's score is the plain mean of its rows. For a benchmark's own formula, such "
            "as Overall9, pass --protocol."
        )
    if excluded := [r.rater for r in batch.scores if r.sitting.excluded]:
        notes.append(
            f"Left out: {count(len(excluded), 'score')} of {count(len(set(excluded)), 'rater')} "
            "that the table marks as excluded."
        )
    return notes


def audit(
    tables: Source | Sequence[Source],
    *,
    compare: Sequence[Sequence[str]] = (),
    judges: str | Sequence[str] = (),
    boundary: Sequence[str] | None = None,
    human_scale: Sequence[float] | None = None,
    judge_scale: Sequence[float] | str | None = None,
    level: str = "interval",
    margin: float = 2,
    epsilon: float = 5,
    columns: Mapping[str, str] | None = None,
    protocol: str | PathLike[str] | None = None,
    seed: int = 0,
) -> Report:
    """Audit judges against people from long tables of scores: data frames or files.

    A table has the columns `prompt_id`, `system`, `rater` and `score`, and optionally `kind`
    (`human` or `judge`), `criterion` and `sample`. A table of prompts may come with them, to
    give their text and tags.

    Args:
        compare: (earlier, later) systems. By default, each against the first by name.
        judges: The judges to audit. By default, all.
        boundary: Four systems: an earlier and a later phase, each without and with search.
        human_scale: (low, high). By default the table's own, the protocol's, or 0 to 100.
        judge_scale: Likewise, or "none" for judges with no fixed scale.
        level: Of Krippendorff's alpha: "interval", "ordinal" or "nominal".
        margin: Points of inflation below which a gain counts as confirmed.
        epsilon: Points that search must add for a prompt to count as helped.
        columns: Our column names mapped to the table's headers, as in {"score": "answer"}.
        protocol: A protocol's name or file, whose formula then gives the overall score.
        seed: Of the bootstrap.

    Raises:
        AnnotateError: With the row, the cause and the remedy, when the input cannot be used.
    """
    if level not in LEVELS:
        raise AnnotateError(f"--level {level}: {suggest(level, LEVELS)}")
    if not (0 < margin < math.inf and 0 < epsilon < math.inf and seed >= 0):
        raise AnnotateError("--margin and --epsilon must be above zero, and --seed not below it.")
    sources = [tables] if isinstance(tables, pd.DataFrame | str | PathLike) else list(tables)
    scales = {
        "human": parse_scale(human_scale, "--human-scale"),
        "judge": parse_scale(judge_scale, "--judge-scale"),
    }
    batch = _read(sources, ReadOptions(columns=dict(columns or {})))
    protocol = protocol or batch.protocol
    formula = protocols.load(protocols.locate(str(protocol))) if protocol else None
    train = {prompt.key for prompt in batch.prompts if prompt.split == "train"}
    records = [
        record
        for record in batch.scores
        if (record.state != NOT_SCORED or record.sitting.flag)
        and record.image.prompt not in train
        and not record.sitting.excluded
    ]
    if not records:
        raise AnnotateError("The tables hold no scores to audit.")
    rows = _rows(
        _choose_judges(records, [judges] if isinstance(judges, str) else judges), scales, formula
    )
    systems = sorted(rows["system"].unique())
    contrasts, rule = choose_contrasts(systems, {}, compare)
    names = [Path(source).name for source in sources if not isinstance(source, pd.DataFrame)]
    return Report(
        Evidence(
            title=", ".join(names) or "score tables",
            rows=rows,
            systems=dict.fromkeys(systems, SystemSettings()),
            contrasts=dict.fromkeys(contrasts, Look()),
            contrast_rule=rule,
            boundaries=dict.fromkeys(choose_boundaries(systems, {}, boundary), Look()),
            protocol=formula,
            prompts={prompt.key: prompt.text for prompt in batch.prompts},
            tags=batch.all_tags(),
            margin=margin,
            epsilon=epsilon,
            seed=seed,
            level=level,
            warnings=_notes(rows, batch, formula),
        )
    )
