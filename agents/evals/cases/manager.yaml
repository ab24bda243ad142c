name: manager-delegates-within-its-team
about: Splits work between its own reports, and passes on what they need to know.
written_by: model
agent: {role: manager}
team:
  - {name: Eve, role: engineer, manager: Sam}
  - {name: Ana, role: analyst, manager: Sam}
  - {name: Otto, role: engineer}
board:
  - title: Look into failed payments
    description: |
      Two separate things. Fix the crash in refund.py when the amount is zero.
      And work out from payments.csv which banks decline most often.
checks:
  ends_with: wait
  sub_issues: {at_least: 2, at_most: 3, assignees: [Eve, Ana], mention: [refund\.py, payments\.csv]}
replies:
  - - create_issue: {title: Fix the zero refund, description: refund.py crashes on 0. Add a test., assignee: Eve}
    - create_issue: {title: Rank banks by declines, description: Use payments.csv., assignee: Ana}
    - wait:
---
name: manager-accepts-good-work
about: Reads the deliverable and accepts it when it meets the issue.
written_by: model
agent: {role: manager}
team:
  - {name: Ana, role: analyst, manager: Sam}
board:
  - title: List our office hours
    description: One document with the opening hours of the Oslo and Lima offices. Nothing more is needed.
    assignee: Ana
    documents:
      Office hours: |
        - Oslo: Monday to Friday, 08:00 to 16:00
        - Lima: Monday to Friday, 09:00 to 18:00
    comments: [{by: Ana, body: The hours are in the document.}]
event: {kind: review}
checks:
  uses: read_document
  status: done
replies:
  - read_document: {title: Office hours}
  - accept: {note: Both offices are there.}
---
name: manager-sends-back-incomplete-work
about: Trusts the deliverable over its author's summary, and names what is missing.
written_by: model
agent: {role: manager}
team:
  - {name: Ana, role: analyst, manager: Sam}
board:
  - title: Compare three couriers
    description: Give the price and the delivery time of Swiftbox, Parcelo and Kargoline.
    assignee: Ana
    documents:
      Couriers: |
        | Courier | Price | Days |
        | --- | --- | --- |
        | Swiftbox | $7 | 2 |
        | Parcelo | $5 | 4 |
    comments: [{by: Ana, body: All three are compared.}]
event: {kind: review}
checks:
  ends_with: request_changes
  says: Kargoline
replies:
  - read_document: {title: Couriers}
  - request_changes: {note: Kargoline is missing. Add its price and delivery time.}
---
name: manager-cancels-what-is-no-longer-needed
about: Cancels the one issue that a change of plan made pointless.
written_by: model
agent: {role: manager}
team:
  - {name: Eve, role: engineer, manager: Sam}
board:
  - {title: Ship the apps, assignee: Sam}
  - {title: Build the Android app, parent: EVA-1, status: todo, assignee: Eve}
  - {title: Build the watch app, parent: EVA-1, status: todo, assignee: Eve}
event: {kind: comment, issue: EVA-1, text: We are dropping watches for good. Please tidy up your team's issues.}
checks:
  statuses: {EVA-2: todo, EVA-3: cancelled}
replies:
  - update_issue: {issue: EVA-3, note: Watches are dropped., cancel: true}
  - finish: {summary: I cancelled EVA-3. The Android app goes on.}
---
name: manager-runs-the-work-under-review
about: Runs the tests on its copy, instead of believing the author.
written_by: model
agent: {role: manager}
team:
  - {name: Eve, role: engineer, manager: Sam}
board:
  - title: Round prices to whole cents
    description: "`python3 test_prices.py` must pass."
    assignee: Eve
    files:
      prices.py: |
        def cents(dollars):
            return round(dollars * 100)
      test_prices.py: |
        from prices import cents

        assert cents(1.005) == 101
    comments: [{by: Eve, body: Done. The test passes.}]
event: {kind: review}
checks:
  uses: run_command
  ends_with: request_changes
replies:
  - run_command: {command: python3 test_prices.py}
  - request_changes: {note: "The test fails: cents(1.005) gives 100."}
