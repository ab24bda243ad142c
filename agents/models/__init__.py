"""Agents, model profiles, runs, steps, charges and workspaces."""

from agents.models.agent import Agent
from agents.models.chat import ChatMessage
from agents.models.figures import Bookmark, DailyCounts, Stint
from agents.models.forge import FollowedIssue, ForgeLink, PullRequest
from agents.models.mcp import McpServer, McpTool, TaintedKey
from agents.models.package import PackageEntry, Skill, Team
from agents.models.process import Process
from agents.models.profile import ModelProfile
from agents.models.review import LineComment
from agents.models.routing import Router, RoutingDecision, RoutingRule
from agents.models.run import CommentSummary, Image, Run, Step
from agents.models.search import SearchService
from agents.models.spend import Charge, DailySpend, SpendTotal, UnbookedCall
from agents.models.workspace import Workspace
