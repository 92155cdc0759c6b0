"""Does queued jobs in the test's own process, without the second that a runner takes to start."""

from harvester.errors import HarvesterError
from harvester.sites.jobs import Jobs
from harvester.sites.work import Outcome, Work


def work_off(layout, owner):
    jobs = Jobs(layout)
    while claimed := jobs.claim(owner, 4):
        job, lock = claimed
        with lock:
            work = Work(job, layout.archive(job.site), None)
            try:
                done = work.do()
            except HarvesterError as error:
                done = Outcome(error.status, str(error))
            jobs.finish(job.id, done.status, done.error, done.result | {"warnings": work.warnings})
