from django.apps import AppConfig
from django.db.backends.signals import connection_created

from tasks.search.words import teach_sqlite


class TasksConfig(AppConfig):
    name = "tasks"

    def ready(self) -> None:
        connection_created.connect(teach_sqlite)
