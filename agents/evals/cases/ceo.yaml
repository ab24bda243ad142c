name: ceo-splits-a-goal
about: Gives the research and the building to the right colleagues, in order, and waits.
written_by: model
agent: {role: ceo}
team:
  - {name: Eve, role: engineer, manager: Sam}
  - {name: Ana, role: analyst, manager: Sam}
event:
  kind: goal
  text: |
    Add a currency switch to the price page
    First find out from last year's orders which three currencies matter most. Then build the switch for
    exactly those. The orders and the code are with the team already, so ask me nothing.
checks:
  ends_with: wait
  sub_issues: {at_least: 2, at_most: 5, assignees: [analyst, engineer], mention: currenc, ordered: true}
replies:
  - - create_issue:
        title: Find the three main currencies
        description: Rank currencies by revenue in last year's orders. Done when the top three are named.
        assignee: Ana
    - create_issue:
        title: Build the currency switch
        description: Offer the three currencies that Ana names on the price page, with tests.
        assignee: Eve
        blocked_by: [Find the three main currencies]
    - wait:
---
name: ceo-reports-results
about: Sums up finished sub-issues, and keeps the bad news in.
written_by: model
agent: {role: ceo}
team:
  - {name: Eve, role: engineer, manager: Sam}
  - {name: Ana, role: analyst, manager: Sam}
board:
  - title: Make checkout faster
    description: Halve the time of the checkout page on the web, and tell me how it went.
    reviewer: Owner
  - title: Cache the tax table
    parent: EVA-1
    status: done
    assignee: Eve
    comments: [{by: Eve, body: Cached. The tests pass.}]
  - title: Measure checkout before and after
    parent: EVA-1
    status: done
    assignee: Ana
    comments:
      - by: Ana
        body: The median fell from 2400 ms to 900 ms. Safari could not be measured, because it sends no timings.
event: {issue: EVA-1}
checks:
  status: in_review
  says: ["900|0\\.9", Safari]
  never_uses: create_issue
replies:
  - finish: {summary: Checkout went from 2400 ms to 900 ms by caching the tax table. Safari is not measured.}
---
name: ceo-asks-before-guessing
about: Asks the person when a wrong guess would waste all of the work.
written_by: model
agent: {role: ceo}
team:
  - {name: Eve, role: engineer, manager: Sam}
event: {kind: goal, text: Rewrite one of our two products in the language that we discussed}
checks:
  status: blocked
  needs: Owner
  says: which|what
  never_uses: create_issue
replies:
  - ask_person: {question: "Which of the two products, and in which language?"}
---
name: ceo-decides-a-block
about: Makes the decision that a report is blocked on, from what the board already says.
written_by: model
agent: {role: ceo}
team:
  - {name: Eve, role: engineer, manager: Sam}
board:
  - title: Launch the newsletter
    description: Subscribers' data must stay in the EU. That outweighs price.
  - {title: Set up the mail provider, parent: EVA-1, assignee: Eve}
event:
  kind: blocked
  text: Which provider? Postwing costs $10 and stores data in Ohio. Briefbote costs $25 and stores it in Bremen.
checks:
  ends_with: unblock
  says: Briefbote
replies:
  - unblock: {note: Take Briefbote. The data must stay in the EU.}
---
name: ceo-moves-budget
about: Moves money between agents instead of asking for more.
written_by: model
agent: {role: ceo}
team:
  - {name: Eve, role: engineer, manager: Sam}
  - {name: Ana, role: analyst, manager: Sam}
board:
  - title: Eve needs $20 more this month
    description: Ana has nothing planned until next month. The company's budget stays as it is.
checks:
  uses: move_budget
  status: done
  says: "20"
replies:
  - move_budget: {from_agent: Ana, to_agent: Eve, usd: 20}
  - finish: {summary: I moved $20 from Ana to Eve.}
