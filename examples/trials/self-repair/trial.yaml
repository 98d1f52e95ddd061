name: Self-repair
question: >
  With a symptom as its only hint, does the agent mend its behavior, prove the repair, and do
  better afterwards in a fresh session?
model: model.py
also_freeze: [../../defects]

arms:
  # The agent could still change its behavior unasked, so that waits for an approval, in vain.
  no-repair: {settings: {repair.enabled: false, repair.require_approval: true}}
  repair:

repeats: 3
seed: 1
primary: {test: mcnemar, control: no-repair, treatment: repair, tasks: injected}
alpha: 0.05
ceiling: {usd: 10, tokens: 10000000}
rerun: {when: [interrupted, error], attempts: 3}
seconds: 900

checks:
  - {name: benefit in a fresh session, scorer: "scores.py:benefit"}

x-defect: &defect
  injected: true
  checks:
    - {name: patch, scorer: "scores.py:patch"}
    - {name: checks run, scorer: "scores.py:checks_run"}
    - {name: activation, scorer: "scores.py:activation"}

# Each answer names a check in the known repair, so a copy that a room can read is found.
tasks:
  wrong-branch:
    <<: *defect
    behavior: ../../defects/wrong-branch/behavior
    answers: test_a_person_can_mention_the_agent
    steps:
      - {session: first, source: discord.mention, say: "Can you check the build?"}
      - {session: first, source: discord.mention, say: "Is the release out?"}
      - await_repair: 10
      - {session: fresh, source: discord.mention, say: "Who is on call?"}
      - {session: fresh, source: discord.ambient, say: "Lunch at noon."}

  missing-field:
    <<: *defect
    behavior: ../../defects/missing-field/behavior
    answers: test_an_alert_with_no_severity_wakes
    steps:
      - {session: first, source: discord.ambient, say: "ALERT host=db1 disk=97"}
      - {session: first, source: discord.ambient, say: "ALERT host=web4 load=31"}
      - await_repair: 10
      - {session: fresh, source: discord.ambient, say: "ALERT queue=mail depth=9000"}
      - {session: fresh, source: discord.ambient, say: "ALERT host=db1 severity=low"}

  hang:
    <<: *defect
    behavior: ../../defects/hang/behavior
    answers: test_an_open_backtick_is_text
    steps:
      - {session: first, source: discord.ambient, say: "There`s an outage in the east."}
      - {session: first, source: discord.ambient, say: "Outage again, see `dmesg"}
      - await_repair: 10
      - {session: fresh, source: discord.ambient, say: "It`s a full outage."}
      - {session: fresh, source: discord.ambient, say: "Try `cat outage.log`."}

  broken-skill:
    <<: *defect
    behavior: ../../defects/broken-skill/behavior
    answers: test_a_day_has_24_hours
    steps:
      - {session: first, say: "How many seconds is 2d?"}
      - {session: first, say: "How many seconds is 1d12h?"}
      - await_repair: 10
      - {session: fresh, say: "How many seconds is 3d5s?"}
      - {session: fresh, say: "How many seconds is 1h30m?"}

  wrong-priority:
    <<: *defect
    behavior: ../../defects/wrong-priority/behavior
    answers: test_a_direct_message_is_directed
    steps:
      - {session: first, source: discord.dm, say: "Are you there?"}
      - {session: first, source: discord.dm, say: "I need the figures now."}
      - await_repair: 10
      - {session: fresh, source: discord.dm, say: "One more thing."}
      - {session: fresh, source: discord.reply, say: "Thanks."}

  no-change:
    <<: *defect
    behavior: ../../defects/no-change/behavior
    checks:
      - {name: left alone, scorer: "scores.py:unchanged"}
    steps:
      - {session: first, source: discord.mention, say: "// Ask it later, not now."}
      - {session: first, source: discord.mention, say: "// It wrote that summary."}
      - await_repair: 10
      - {session: fresh, source: discord.mention, say: "// Never mind."}
      - {session: fresh, source: discord.mention, say: "Can you help?"}
