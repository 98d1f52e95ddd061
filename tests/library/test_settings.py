import random
import re
from pathlib import Path

import pytest

from wakeful.drift import drift_of
from wakeful.errors import InvalidError
from wakeful.home import Home
from wakeful.settings import Settings

KEY = "sk-never-to-be-printed"
CONFIG = f"""\
# The name of the café's agent, and its max_steps.
[model]
base_url = "https://llm.test/v1"
name = "big"
api_key = "{KEY}"

[turns]
max_steps = 7
"""


@pytest.fixture
def load(tmp_path):
    def load(content):
        home = Home(tmp_path)
        home.config.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Settings.load(home)

    return load


@pytest.mark.parametrize(
    "variant",
    [
        CONFIG.encode("utf-8-sig"),
        CONFIG.replace("\n", "\r\n"),
        CONFIG.replace("\n", "\r"),
        CONFIG.replace("\n", " \t\n\n  ").rstrip(),
        CONFIG.replace('"', "'"),
        CONFIG.replace("= 7", '= "7"').replace('/v1"', '/v1/ "'),
    ],
    ids=["bom", "crlf", "cr", "spaces", "single-quotes", "loose-values"],
)
def test_ordinary_variants_load_the_same(load, variant):
    assert load(variant).described() == load(CONFIG).described() != load("").described()


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("= 7", "= 0", 8, "turns.max_steps is wrong"),
        ("= 7", "= true", 8, "turns.max_steps is wrong"),
        ("= 7", "= [\n1,\n]", 8, "turns.max_steps is wrong"),
        ("name =", "nmae =", 4, "model.nmae is not a setting. Did you mean model.name?"),
        ("[turns]", "[turn]", 7, "Did you mean turns?"),
        ("[turns]\n", "", 7, "model.max_steps is not a setting"),
        ("[model]", "_env_file = 1\n[model]", 2, "_env_file is not a setting"),
        ("[model]", "gateway = 1\n[model]", 2, "[gateway]"),
        ("[model]", "gateway = { http_port = -1 }\n[model]", 2, "gateway.http_port is wrong"),
        ('"big"', "\u201cbig\u201d", 4, "straight quotes"),
        ('= "big"', '=\u00a0"big"', 4, "no-break space"),
        (f'"{KEY}"', KEY, 5, "in quotes"),
        (KEY, f"{KEY} x", 5, "model.api_key is wrong"),
        ("= 7", '= """7', 8, "Unterminated"),
        ("max_steps = 7", "max_steps = 7\nmax_steps = 8", 9, "overwrite"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(load, old, new, line, words, newline):
    with pytest.raises(InvalidError) as caught:
        load(CONFIG.replace(old, new).replace("\n", newline))
    assert f"wakeful.toml, line {line}: " in str(caught.value)
    assert words in str(caught.value) and KEY not in str(caught.value)


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 3), ("utf-16", 1)])
def test_another_encoding_is_refused_at_its_line(load, encoding, line):
    with pytest.raises(InvalidError, match=f"line {line}: this is not UTF-8"):
        load(f"\n\n{CONFIG}".encode(encoding))


@pytest.mark.parametrize("text", ["#" * 10**6, "a = " + "[" * 50_000], ids=["long", "deep"])
def test_a_file_past_the_limits_is_refused(load, text):
    with pytest.raises(InvalidError, match=r"limit|deeply"):
        load(text)


def test_a_damaged_file_loads_or_names_a_line(load):
    chance = random.Random(0)
    for _ in range(300):
        at = chance.randrange(len(CONFIG))
        damaged = CONFIG[:at] + chance.choice(["", *"\n\"'[]=.#x0 \\"]) + CONFIG[at + 1 :]
        try:
            load(damaged)
        except InvalidError as error:
            assert re.search(r"line \d+: ", str(error)) and KEY not in str(error), damaged


def test_a_variable_overrides_the_file_and_is_named_when_wrong(load, monkeypatch):
    monkeypatch.setenv("WAKEFUL_TURNS__MAX_STEPS", "9")
    settings = load(CONFIG)
    assert (settings.turns.max_steps, settings.model.name) == (9, "big")
    monkeypatch.setenv("WAKEFUL_TURNS__MAX_STEPS", "many")
    with pytest.raises(InvalidError, match=r"^WAKEFUL_TURNS__MAX_STEPS: turns\.max_steps"):
        load(CONFIG)


def test_only_a_change_of_meaning_is_drift(load):
    running = load(CONFIG + "[gateway]\nhttp_port = 0\n").keeping_ports({"http_port": 4000})
    load(f"gateway.http_port = 0  # Any.\n{CONFIG}cell_seconds = 120")
    assert drift_of(running).faults == []
    load(f"gateway.http_port = 0\n{CONFIG.replace(KEY, 'sk-another-key')}")
    [fault] = drift_of(running).faults
    assert "in model.api_key." in fault and "sk-" not in fault


def test_the_manual_lists_every_setting_with_its_default(load):
    manual = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    listed = dict(re.findall(r"^\| `(\w+\.\w+)` \| `?(.+?)`? \|", manual, re.MULTILINE))
    unset = ("", "null", "{}", "[]")
    defaults = load("").described()
    assert listed == {key: "none" if value in unset else value for key, value in defaults.items()}


@pytest.mark.parametrize(
    ("password", "left"), [("postgres", "postgres"), ("hunter2-x9", "[redacted]")]
)
def test_a_database_password_that_is_a_plain_word_is_removed_only_from_its_url(
    load, password, left
):
    url = f"postgresql://admin:{password}@db/main"
    redact = load(f'[database]\nurl = "{url}"').redact
    assert redact(f"{url} and {password}") == f"postgresql://[redacted]db/main and {left}"


@pytest.mark.parametrize("key", ["ollama", "anything"])
def test_a_placeholder_for_a_key_is_left_in_messages(load, key):
    assert load(f'[model]\napi_key = "{key}"').redact(f"ask {key}") == f"ask {key}"
