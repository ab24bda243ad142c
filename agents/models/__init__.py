from agents.models.agent import Agent
from agents.models.process import Process
from agents.models.profile import ModelProfile
from agents.models.run import CommentSummary, Run, Step
from agents.models.spend import Charge, DailySpend

__all__ = ["Agent", "Charge", "CommentSummary", "DailySpend", "ModelProfile", "Process", "Run", "Step"]
