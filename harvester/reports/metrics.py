"""Metrics in the text format of Prometheus."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from harvester.archive.reader import Reader
from harvester.archive.views import stored_bytes
from harvester.copies.standing import CopyState, states_of
from harvester.reports.health import last_good_run

Figures = Mapping[str, float]
"""By a gauge's name, and after a space the value of any label."""

_COUNTS = ("added", "modified", "deleted", "moved", "unchanged", "skipped", "failed", "failed_external", "deferred")
_GAUGES = {
    "runs": "Committed harvests.",
    "warc_bytes": "Size of the WARC files.",
    "last_good_run_timestamp_seconds": "End of the last good run.",
    "last_run_timestamp_seconds": "End of the last run.",
    "last_run_duration_seconds": "Length of the last run.",
    "last_run_good": "1 if the last run reached the site and ended in order.",
    "last_run_requests": "Requests of the last run.",
    "last_run_alarms": "Alarms of the last run.",
    "last_run_urls": "URLs of the last run, by result.",
    "site_needs_attention": "1 if the site needs attention.",
    "site_paused": "1 if the site is paused.",
    "next_run_timestamp_seconds": "When the next harvest is due.",
    "copy_timestamp_seconds": "When the copy was last brought up to date.",
    "copy_checked_timestamp_seconds": "Since when all of the copy has been read and checked.",
    "copy_runs_behind": "Runs that the copy lacks.",
    "copy_alarm": "1 if the copy is stale or damaged, or lacks an erasure.",
}


def metrics(reader: Reader) -> bytes:
    return exposition(
        [({"archive": reader.layout.root.resolve()}, {**figures(reader), **copy_figures(states_of(reader.layout))})]
    )


def figures(reader: Reader) -> Figures:
    runs, good = [run for run in reader.index.runs() if run.kind == "crawl"], last_good_run(reader)
    found = {
        "runs": len(runs),
        "warc_bytes": stored_bytes(reader.index.runs()),
        "last_good_run_timestamp_seconds": good.finished.timestamp() if good else 0,
    }
    if not runs:
        return found
    last = runs[-1]
    return found | {
        "last_run_timestamp_seconds": last.finished.timestamp(),
        "last_run_duration_seconds": (last.finished - last.started).total_seconds(),
        "last_run_good": int(last == good),
        "last_run_requests": last.requests,
        "last_run_alarms": len(last.alarms),
        **{f"last_run_urls {name}": getattr(last, name) for name in _COUNTS},
    }


def copy_figures(copies: Iterable[CopyState]) -> dict[str, float]:
    return {
        f"copy_{name} {each.target}": value
        for each in copies
        for name, value in (
            ("timestamp_seconds", each.copied.timestamp() if each.copied else 0),
            ("checked_timestamp_seconds", each.checked.timestamp() if each.checked else 0),
            ("runs_behind", each.behind),
            ("alarm", int(each.is_alarm)),
        )
    }


def exposition(archives: Iterable[tuple[Mapping[str, str | Path], Figures]]) -> bytes:
    """Takes each archive's labels and figures."""
    samples: dict[str, list[str]] = {name: [] for name in _GAUGES}
    for labels, found in archives:
        own = ",".join(f'{name}="{_escaped(str(text))}"' for name, text in labels.items())
        for key, value in found.items():
            name, _, which = key.partition(" ")
            label = f',{"target" if name.startswith("copy_") else "result"}="{_escaped(which)}"' * bool(which)
            samples[name].append(f"harvester_{name}{{{own}{label}}} {value}\n")
    parts = (
        f"# HELP harvester_{name} {_GAUGES[name]}\n# TYPE harvester_{name} gauge\n{''.join(lines)}"
        for name, lines in samples.items()
        if lines
    )
    return "".join(parts).encode(errors="replace")


def _escaped(text: str) -> str:
    return text.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")
