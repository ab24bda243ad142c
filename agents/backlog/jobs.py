from agents.backlog import background
from company.actions.sweeps import watched
from company.celery import app
from tasks.models import BacklogImport

app.task(name=background.IMPORT_JOB)(watched("import a file of issues", background.run_import, BacklogImport))
app.task(name="agents.resume_imports")(watched("resume imports", background.enqueue_overdue))
