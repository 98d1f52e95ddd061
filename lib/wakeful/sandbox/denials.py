"""Names the rule behind a denial, so that the model spends no steps exploring.

The output is searched, not the exception: a denial is as often caught and printed, or met by a
subprocess.
"""

_NO_NETWORK = (
    "Sandbox rule: there is no network. Sockets, name look-ups and downloads all fail. Use "
    "`web.fetch` for a page, `web.download` for a file, `git.clone` for a repository and "
    "`packages.install` rather than pip."
)
_NOTES = {
    ("Permission denied",): (
        "Sandbox rule: only the workspace (the working directory) and writable mounts can be "
        "changed; other mounts, Python and system programs can be read. Only the operator can add "
        "a mount. Use relative paths, `tempfile` rather than /tmp, and threads or subprocess "
        "rather than multiprocessing."
    ),
    (
        "Operation not permitted",
        "in name resolution",
        "Name or service not known",
        "nodename nor servname",
        "not resolve host",
    ): f"{_NO_NETWORK} Processes that you did not start, and file owners, are out of reach too.",
    ("File too large", "File size limit exceeded"): (
        "Sandbox rule: the workspace has a size limit. Delete files in one cell, wait a second, "
        "and write in the next."
    ),
    ("EOF when reading a line",): "Sandbox rule: a cell has no keyboard, so input() cannot work.",
}


def notes(output: str) -> list[str]:
    return [note for signs, note in _NOTES.items() if any(sign in output for sign in signs)]
