from typing import Any

from company.management.base import PulseboardCommand, require_redis
from company.server import process
from company.server.worker import working


class Command(PulseboardCommand):
    help = "Run only a worker, which carries the agents' runs."

    def handle(self, **_: Any) -> None:
        require_redis("worker")
        process.raise_open_file_limit()
        process.listen_for_stop()
        self.say("Starting the worker")
        with working():
            self.say("The worker is running.")
            process.wait_for_stop()
