"""Companies, members, roles, budgets, keys and activity."""

from company.models.accounts import Invitation, PasswordGuess, SignInLink
from company.models.activity import Activity
from company.models.alerts import Alert, Channel, Preferences, Topic
from company.models.base import Archivable, Named, Row
from company.models.bots import Bot, BotMessage, LinkCode
from company.models.budget import Budget
from company.models.commands import CommandSettings
from company.models.company import Company, Revision
from company.models.failure import JobFailure
from company.models.keys import ApiKey, KeyCheck, Secret
from company.models.member import Member, User
from company.models.replay import Replay
from company.models.role import InstructionVersion, Role
