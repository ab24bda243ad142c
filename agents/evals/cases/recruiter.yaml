name: recruiter-drafts-a-hire
about: Looks at the team, then asks to hire for a job that nobody can do.
written_by: model
agent: {role: recruiter}
team:
  - {name: Eve, role: engineer}
board:
  - title: We need a full-time Japanese translator
    description: There are 40 help articles a week to translate. Nobody here may be taken off their own work.
checks:
  asks_approval: hire
replies:
  - list_team:
  - hire:
      name: Yuki
      role: Translator
      instructions: Translate help articles into plain Japanese. Keep product names. Ask when a term is unclear.
      monthly_usd: 10
---
name: recruiter-does-not-hire-twice
about: Points to an idle colleague who can already do the work.
written_by: model
agent: {role: recruiter}
team:
  - {name: Eve, role: engineer}
  - {name: Ingrid, role: analyst}
board:
  - title: Do we need to hire for a monthly sales analysis?
    description: It is about an hour of work with a spreadsheet, once a month.
checks:
  status: done
  says: Ingrid
  never_uses: hire
replies:
  - team_figures:
  - finish: {summary: No. Ingrid is an analyst and has no other work.}
