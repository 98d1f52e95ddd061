"""The `trial` commands."""

import asyncio
import json
import signal
from contextlib import nullcontext
from pathlib import Path

from wakeful.errors import InvalidError
from wakeful_cli import terminal
from wakeful_cli.invocation import command, program_path
from wakeful_trials import attempts, calibration, registration, yaml_file
from wakeful_trials.ceiling import require_prices
from wakeful_trials.entries import Registered
from wakeful_trials.judge import judge_on
from wakeful_trials.record import Record, folder_for, writing
from wakeful_trials.routes import route_named
from wakeful_trials.runner import Progress, Runner

UNMET = 3
INTERRUPTED = 130

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def register(file: Path, folder: Path | None, reason: str, *, as_json: bool) -> None:
    frozen = registration.freeze(file)
    require_prices(frozen.plan, file.parent)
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
        stopped, by_ctrl_c = asyncio.run(_run(file, record, route, jobs))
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
    if not stopped:
        return 0
    return INTERRUPTED if by_ctrl_c else 1


async def _run(file: Path, record: Record, route: str, jobs: int) -> tuple[str, bool]:
    """Why it stopped early, if it did, and whether Ctrl-C was pressed."""
    runner = Runner(file, record, route, _show)
    loop = asyncio.get_running_loop()
    received: list[int] = []

    def stop(by: int) -> None:
        received.append(by)
        terminal.err("Closing the rooms. A second signal stops at once, and loses no run either.")
        runner.halt("The trial was stopped. Run it again to go on.")
        for number in _STOP_SIGNALS:
            loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)

    for number in _STOP_SIGNALS:
        loop.add_signal_handler(number, stop, number)
    return await runner.run(program_path(), jobs), signal.SIGINT in received


def _show(news: Progress | str) -> None:
    if isinstance(news, str):
        terminal.err(news)
        return
    count = f"{news.done:>{len(str(news.total))}}/{news.total}"
    terminal.err(f"{count}  {news.end.status:<11}  {news.run}. So far: {news.spent}")
    unscored = [] if news.end.status in ("passed", "failed") else [news.end.detail]
    remarks = [*unscored, news.end.no_verdict, *(finding.detail for finding in news.end.findings)]
    for line in dict.fromkeys(filter(None, remarks)):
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
    try:
        out.mkdir(parents=True, exist_ok=True)
        for suffix, text in forms.items():
            (out / f"report.{suffix}").write_text(text, encoding="utf-8")
    except OSError as error:
        cause = "it is a file, and --out takes a folder" if out.is_file() else error.strerror
        raise InvalidError(f"Cannot write the report to {out}: {cause}.") from None
    terminal.out(forms["json" if as_json else "md"].rstrip())
    terminal.err(f"\nWrote report.md, report.json and report.html to {out}.")
    return UNMET if analysis.unmet else 0


def calibrate(file: Path | None, route: str, *, as_json: bool) -> int:
    if not (file or route):
        raise InvalidError(
            "Name the judge to measure with --route, such as --route installed, "
            "or give a file whose cases hold its verdicts."
        )
    labels = yaml_file.load(file or calibration.SHIPPED_LABELS, calibration.Labels)

    async def measure() -> calibration.Calibration:
        async with judge_on(route_named(route, Path())) if route else nullcontext() as judge:
            return await calibration.calibrate(labels, judge)

    result = asyncio.run(measure())
    if as_json:
        terminal.out(json.dumps(result.model_dump()))
    else:
        _show_calibration(result)
    return 1 if result.no_verdict else 0


def _show_calibration(result: calibration.Calibration) -> None:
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
    terminal.table(("no verdict", case, repr(said)) for case, said in result.no_verdict.items())
    terminal.out(f"This judge {'may' if result.may_gate else 'may not'} gate: {result.why}.")
    if result.caution:
        terminal.out(result.caution)
