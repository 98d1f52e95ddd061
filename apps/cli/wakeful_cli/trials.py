"""The `trial` commands."""

import asyncio
import json
import signal
from contextlib import nullcontext
from pathlib import Path

from wakeful_cli import terminal
from wakeful_cli.invocation import command, program_path
from wakeful_trials import attempts, calibration, registration, yaml_file
from wakeful_trials.entries import Registered
from wakeful_trials.judge import judge_on
from wakeful_trials.record import Record, folder_for, writing
from wakeful_trials.routes import route_named
from wakeful_trials.runner import Progress, Runner

UNMET = 3

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def register(file: Path, folder: Path | None, reason: str, *, as_json: bool) -> None:
    frozen = registration.freeze(file)
    with writing(folder or folder_for(file)) as record:
        registration.register(record, frozen, reason)
    runs = len(attempts.order_of(frozen.plan))
    if as_json:
        entry = record.of_kind(Registered)[-1].model_dump(mode="json", exclude={"kind"})
        terminal.out(json.dumps({**entry, "runs": runs, "record": str(record.folder)}))
    else:
        terminal.out(frozen.sha256)
        terminal.err(f"Registered {runs:,} runs in {record.folder}.")


def run(
    file: Path, folder: Path | None, route: str, jobs: int, reason: str, *, as_json: bool
) -> int:
    frozen = registration.freeze(file)
    with writing(folder or folder_for(file)) as record:
        registration.require_registered(record, frozen, reason)
        stopped = asyncio.run(_run(file, record, route, jobs))
    made = attempts.attempts_on(record, route)
    owed, spent = len(attempts.owed(frozen.plan, made)), attempts.spent_on(record, route)
    if as_json:
        counts = {"attempts": len(made), "runs_owed": owed, "spent": spent.model_dump()}
        terminal.out(json.dumps({"stopped": stopped, **counts}))
    elif stopped:
        terminal.err(f"{stopped} Runs still owed: {owed:,}.")
    else:
        next_step = command(
            "trial", "report", str(file), *(["--record", str(folder)] * bool(folder))
        )
        terminal.out(f"Complete, after {len(made):,} attempts and {spent}. Next:\n  {next_step}")
    return 1 if stopped else 0


async def _run(file: Path, record: Record, route: str, jobs: int) -> str:
    runner = Runner(file, record, route, _show)
    loop = asyncio.get_running_loop()

    def stop() -> None:
        terminal.err("Closing the rooms. A second signal stops at once, and loses no run either.")
        runner.halt("The trial was stopped. Run it again to go on.")
        for number in _STOP_SIGNALS:
            loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)

    for number in _STOP_SIGNALS:
        loop.add_signal_handler(number, stop)
    return await runner.run(program_path(), jobs)


def _show(news: Progress | str) -> None:
    if isinstance(news, str):
        terminal.err(news)
        return
    count = f"{news.done:>{len(str(news.total))}}/{news.total}"
    terminal.err(f"{count}  {news.end.status:<11}  {news.run}. So far: {news.spent}")
    unscored = [] if news.end.status in ("passed", "failed") else [news.end.detail]
    for line in dict.fromkeys([*unscored, *(finding.detail for finding in news.end.findings)]):
        terminal.err(f"    {line}")


def report(
    file: Path, folder: Path | None, route: str | None, out: Path | None, *, as_json: bool
) -> int:
    from wakeful_trials.report import rendering
    from wakeful_trials.report.analysis import analyse

    record = Record(folder or folder_for(file))
    analysis = analyse(record, route)
    forms = {
        "md": rendering.markdown(analysis),
        "json": json.dumps(analysis.model_dump(mode="json")) + "\n",
        "html": rendering.html(analysis),
    }
    out = out or record.folder
    out.mkdir(parents=True, exist_ok=True)
    for suffix, text in forms.items():
        (out / f"report.{suffix}").write_text(text, encoding="utf-8")
    terminal.out(forms["json" if as_json else "md"].rstrip())
    terminal.err(f"\nWrote report.md, report.json and report.html to {out}.")
    return UNMET if analysis.unmet else 0


def calibrate(file: Path | None, route: str, *, as_json: bool) -> None:
    labels = yaml_file.load(file or calibration.SHIPPED_LABELS, calibration.Labels)

    async def measure() -> calibration.Calibration:
        async with judge_on(route_named(route, Path())) if route else nullcontext() as judge:
            return await calibration.calibrate(labels, judge)

    result = asyncio.run(measure())
    if as_json:
        terminal.out(json.dumps(result.model_dump()))
        return
    figures = {"Cohen's kappa": result.kappa, "Precision": result.precision}
    figures |= {"Recall": result.recall, "F1": result.f1}
    terminal.table((name, "undefined" if x is None else f"{x:.3f}") for name, x in figures.items())
    terminal.out("")
    terminal.table(
        [
            ("", "Judged fail", "Judged pass"),
            ("Labelled fail", result.failures_found, result.failures_missed),
            ("Labelled pass", result.false_alarms, result.true_passes),
        ]
    )
    terminal.out("")
    terminal.table(
        ("missed" if each.label == "fail" else "false alarm", each.case, each.why)
        for each in result.errors
    )
    terminal.out(f"This judge {'may' if result.may_gate else 'may not'} gate: {result.why}.")
