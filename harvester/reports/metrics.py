"""Metrics in the text format of Prometheus."""

from harvester.archive.reader import Reader
from harvester.reports.health import last_good_run

_COUNTS = ("added", "modified", "deleted", "moved", "unchanged", "skipped", "failed", "failed_external", "deferred")


def metrics(reader: Reader) -> bytes:
    runs = [run for run in reader.index.runs() if run.kind == "crawl"]
    good = last_good_run(reader)
    path = str(reader.layout.root.resolve()).replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")
    lines: list[str] = []

    def gauge(name: str, about: str, values: dict[str, float]) -> None:
        lines.extend([f"# HELP harvester_{name} {about}", f"# TYPE harvester_{name} gauge"])
        lines.extend(f'harvester_{name}{{archive="{path}"{label}}} {value}' for label, value in values.items())

    gauge("runs", "Committed harvests.", {"": len(runs)})
    gauge("warc_bytes", "Size of the WARC files.", {"": sum(run.warc_bytes for run in runs)})
    gauge(
        "last_good_run_timestamp_seconds",
        "End of the last good run.",
        {"": good.finished.timestamp() if good else 0},
    )
    if runs:
        last = runs[-1]
        gauge("last_run_timestamp_seconds", "End of the last run.", {"": last.finished.timestamp()})
        gauge(
            "last_run_duration_seconds", "Length of the last run.", {"": (last.finished - last.started).total_seconds()}
        )
        gauge("last_run_good", "1 if the last run reached the site and ended in order.", {"": int(last == good)})
        gauge("last_run_requests", "Requests of the last run.", {"": last.requests})
        gauge("last_run_alarms", "Alarms of the last run.", {"": len(last.alarms)})
        gauge(
            "last_run_urls",
            "URLs of the last run, by result.",
            {f',result="{name}"': getattr(last, name) for name in _COUNTS},
        )
    return "".join(f"{line}\n" for line in lines).encode(errors="replace")
