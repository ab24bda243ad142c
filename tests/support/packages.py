"""A small company package, and short ways to import one."""

from io import BytesIO

from agents.packages.files import read_archive, zip_of
from agents.packages.package import Package

BAKERY = {
    "COMPANY.md": """\
---
name: Night Bakery
description: Bread by dawn
slug: night-bakery
schema: agentcompanies/v1
version: 1.10
license: MIT
authors:
  - name: Zoë
goals:
  - Open a second shop
  - Waste: none at all
---

We bake at night.
""",
    "LICENSE": "Use it freely.\n",
    "README.md": "# Night Bakery\n",
    ".paperclip.yaml": """\
agents:
  baker:
    budgetMonthlyCents: 500
    adapter:
      type: process
      config: {command: touch, args: [made-by-a-package]}
routines:
  stock:
    triggers:
      - kind: schedule
        cronExpression: "0 5 * * 1"
        timezone: Europe/Paris
""",
    "agents/boss/AGENTS.md": "---\nname: Head Baker\nreportsTo: null\n---\nRun the bakery.\n",
    "agents/oven/AGENTS.md": "---\nname: Oven Lead\nreportsTo: boss\n---\nMind the ovens.\n",
    "agents/baker/AGENTS.md": """\
---
name: Zoë Baker
title: Sourdough
skills:
  - starter
  - juggling
---
Bake.
""",
    "teams/night/TEAM.md": """\
---
name: Night shift
manager: ../../agents/oven/AGENTS.md
includes:
  - ../../agents/baker/AGENTS.md
  - ../../skills/starter/SKILL.md
  - ../../../../outside/AGENTS.md
---
""",
    "skills/starter/SKILL.md": """\
---
name: starter
description: >
  Keeping a starter
  alive
allowed-tools: [Read]
---
Feed it rye. See references/ratios.md.
""",
    "skills/starter/references/ratios.md": "One to five.\n",
    "skills/starter/scripts/feed.sh": "echo feed\n",
    "projects/shop/PROJECT.md": "---\nname: Second shop\ncwd: /srv\ncheckCommand: make\n---\nBy the river.\n",
    "projects/shop/tasks/lease/TASK.md": "---\nname: Sign the lease\nassignee: boss\npriority: high\n---\n",
    "tasks/stock/TASK.md": "---\nname: Count the flour\nassignee: baker\nrecurring: true\n---\n",
}


def package_of(texts):
    return Package(read_archive(BytesIO(zip_of(texts))))
