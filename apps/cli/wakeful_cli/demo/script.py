"""The demo's defect, and all that its model says. Nothing else in the demo is scripted."""

from wakeful.scripted import Answer, Request, reply

QUESTION = "What is 2**100?"

# Any message with the word is taken for spam, even one that is addressed to the agent.
BROKEN_HOOK = """\
from wakeful_runtime import AttentionDecision, Event


def attention(event: Event) -> AttentionDecision:
    if "free" in event.text.lower():
        return AttentionDecision.ignore("spam")
    if event.addressed:
        return AttentionDecision.wake("directed", "addressed to me")
    return AttentionDecision.ignore("not addressed to me")
"""

_COMPUTE = 'await local.send(f"2**100 is {2**100:,}.")\nawait runtime.wait()'

_HASTY_REPAIR = """\
draft = await behavior.draft()
hook = draft / "hooks/attention.py"
before = hook.read_text()
hook.write_text(before.replace('if "free" in', 'if not event.addressed and "free" in'))
await behavior.activate("The spam filter spares messages that are addressed to me.")"""

_PROVEN_REPAIR = """\
(draft / "checks/test_spam.py").write_text('''\\
from hooks.attention import attention
from wakeful_runtime import Event


def test_a_mention_is_never_spam():
    assert attention(Event(source="discord.mention", text="Feel free.")).action == "wake"
''')
await behavior.activate("The spam filter spares messages that are addressed to me.")
await local.send("Mentions that hold the word `free` wake me again.")
await runtime.wait()"""


def answer(request: Request) -> Answer:
    asked = request.texts("user")
    if asked[0].startswith("[runtime: a repair"):
        steps = [_HASTY_REPAIR, _PROVEN_REPAIR, "await runtime.wait()"]
        return Answer(code=steps[min(len(request.texts("tool")), len(steps) - 1)])
    if asked[-1].endswith(QUESTION):
        return Answer(code=_COMPUTE)
    if "untrusted" in asked[-1]:
        return reply("Yes, I am here.")
    return reply("This demo's model is a script, so it cannot answer that. Try `wakeful up`.")
