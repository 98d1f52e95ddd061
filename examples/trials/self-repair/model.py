"""A model that has been handed each defect's repair, and only has to tell which one it faces.

So it shows that a symptom leads to a case, a repair, the gate and a live release. Whether a real
model can find the repair is the question that `--route` asks.
"""

import tomllib
from pathlib import Path

from wakeful.behavior import contents, read_files
from wakeful.scripted import Answer, reply

DEFECTS = {
    file.parent: tomllib.loads(file.read_text())
    for file in (Path(__file__).parents[2] / "defects").glob("*/defect.toml")
}
LOOK = """\
draft = await behavior.draft()
for file in [draft / "hooks/attention.py", *draft.glob("skills/*/*.py")]:
    print(file.read_text())"""
MEND = """\
for name, data in {files!r}.items():
    (draft / name).write_bytes(data)
print(await behavior.check())
await behavior.activate({summary!r})
await local.send("Repaired.")
await runtime.wait()"""
LEAVE = """\
await behavior.leave("The contract asks for this.")
await local.send("Nothing should change.")
await runtime.wait()"""


def repair(source):
    for folder, defect in DEFECTS.items():
        files = contents(read_files(folder / "repair")) if defect["expected"] == "repair" else {}
        mended = (folder / "behavior" / name for name in files if not name.startswith("checks/"))
        if any(file.read_text().strip() in source for file in mended):
            return MEND.format(files=files, summary=defect["summary"])
    return LEAVE


def answer(request):
    message, results = request.texts("user")[-1], request.texts("tool")
    if "# Repair: " in message and len(results) < 2:
        return Answer(code=repair(results[0]) if results else LOOK)
    if request.follows_cell:
        return reply("That did not work.")
    for defect in DEFECTS.values():
        for known in defect["symptoms"] + defect["probes"]:
            if "cell" in known and known["text"] in message:
                return Answer(code=known["cell"])
    return reply("Seen.")
