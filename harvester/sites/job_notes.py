"""What may be shown of a job. It keeps the URLs that it met, and an order can come later."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from harvester.sites.jobs import Job

WITHHELD = "(withheld)"
_URL = re.compile(r"https?://\S+")


def for_a_viewer(job: Job) -> Job:
    run = {"run": job.result["run"] | {"alarms": []}} if job.result.get("run") else {}
    kept = {key: value for key, value in job.result.items() if key not in ("warnings", "preview")}
    return replace(job, arguments={}, result=kept | run)


def shown_job(job: Job, withholds: Callable[[str], bool] | None, without_place: Callable[[str], str]) -> Job:
    def url(match: re.Match[str]) -> str:
        return WITHHELD if withholds and any(map(withholds, (match[0], match[0].rstrip(".,;:)")))) else match[0]

    def shown(value: Any) -> Any:
        if isinstance(value, dict):
            return {shown(key): shown(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(shown, value))
        return _URL.sub(url, value) if isinstance(value, str) else value

    result: dict[str, Any] = job.result | {"warnings": list(map(without_place, job.result.get("warnings", ())))}
    if withholds and (preview := result.get("preview")):
        # A family's pattern can be the whole of its one URL.
        families = (
            each | {"examples": [one for one in each["examples"] if not withholds(one)]} for each in preview["families"]
        )
        result["preview"] = preview | {"families": [each for each in families if each["examples"]]}
    # A rule that is on trial must stay whole, since it may be adopted.
    arguments = job.arguments if job.kind == "noise" else shown(job.arguments)
    return replace(job, arguments=arguments, error=shown(job.error and without_place(job.error)), result=shown(result))
