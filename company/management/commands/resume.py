from company.management.commands import pause


class Command(pause.Command):
    help = "Let paused companies go on."
    pauses = False
