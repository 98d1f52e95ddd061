import inspect
import keyword

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from hypothesis import given, settings
from hypothesis import strategies as st

from wakeful import links
from wakeful.home import Home
from wakeful.sections.tools import McpServer
from wakeful_turns.tools.declaring import Scope, ToolError
from wakeful_turns.tools.mcp.calls import tools_of
from wakeful_turns.tools.mcp.pins import PinnedTool
from wakeful_turns.tools.mcp.server import Server
from wakeful_turns.tools.mcp.signatures import LEFT_OUT, identifiers


@pytest.fixture
def declared(tmp_path):
    """Gives the function of a tool with this schema, classed as read, and a way to plan it."""

    def declare(properties, required=(), name="find"):
        server = Server("in", McpServer(command=["x"], classes={name: "read"}), Home(tmp_path))
        schema = {"type": "object", "properties": properties, "required": list(required)}
        server.tools = [
            PinnedTool(name=name, description="Finds.", input_schema=schema, hints_read=False)
        ]
        (tool,) = tools_of([server])
        return tool.function, lambda **values: tool.plan(Scope(True, tmp_path), values)

    return declare


@settings(derandomize=True, deadline=None)
@given(st.sets(st.text("ab-_2. é", max_size=4) | st.sampled_from([*keyword.kwlist, "in_"])))
def test_any_names_become_distinct_python_names(names):
    chosen = identifiers(names)
    assert len(set(chosen.values())) == len(names)
    for name, identifier in chosen.items():
        inspect.Parameter(identifier, inspect.Parameter.KEYWORD_ONLY)  # Raises for a bad name.
        if name.isalpha() and name.isascii() and not keyword.iskeyword(name):
            assert identifier == name


async def test_awkward_names_are_renamed_for_the_cell_and_restored_for_the_server(declared):
    properties = {"from": {"type": "string"}, "a-b": {"type": "integer"}, "a_b": True}
    function, plan = declared(properties, ["from"], name="get-mail")
    assert function.name == "mcp.in_.get_mail"
    assert [(p.name, p.annotation, p.required) for p in function.parameters] == [
        ("from_", "str", True),
        ("a_b_2", "int", False),
        ("a_b", "Any", False),
    ]
    assert (await plan(from_="me", a_b_2=0, a_b=None)).arguments == {"from": "me", "a-b": 0}


async def test_null_can_be_sent_where_it_differs_from_leaving_out(declared):
    function, plan = declared({"owner": {"type": ["string", "null"]}})
    assert function.parameters[0].default == LEFT_OUT
    assert (await plan(owner=LEFT_OUT)).arguments == {}
    assert (await plan(owner=None)).arguments == {"owner": None}


def test_help_shows_choices_and_nothing_invisible(declared):
    function, _ = declared({"size": {"description": "How\u202e big.", "enum": ["s", "m\u200d"]}})
    assert function.description == 'Finds.\n\nsize: How big. {"enum": ["s", "m"]}'


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"ids": [1, "2"]}, "`ids.1`: '2' is not of type 'integer'"),
        ({}, "'ids' is a required property"),
        ({"ids": [], "other": 1}, "no argument `other`"),
        ({"ids": ["\ud800"]}, "cannot be sent as JSON"),
        ({"ids": ["x" * (3 << 20)]}, "over the limit"),
    ],
)
async def test_wrong_arguments_are_refused_by_name(declared, values, complaint):
    _, plan = declared({"ids": {"type": "array", "items": {"type": "integer"}}}, ["ids"])
    with pytest.raises(ToolError, match=complaint):
        await plan(**values)


async def test_a_remote_reference_is_never_fetched(declared):
    requests = []

    async def schema(request):
        requests.append(request)
        return web.json_response({})

    app = web.Application()
    app.router.add_get("/", schema)
    async with TestServer(app) as host:
        _, plan = declared({"x": {"$ref": str(host.make_url("/"))}})
        with pytest.raises(ToolError, match="schema for this tool is unusable"):
            await plan(x=1)
    assert requests == []


@pytest.mark.parametrize(
    "value",
    [
        {"deep": [{"https://b.example/key": 1}]},
        "https://a.example/x,https://b.example/y",
        "https://b.example/" + "x" * links.LONGEST_URL,
        "Look at (HTTPS://B.example).",
    ],
    ids=["nested", "joined", "long", "prose"],
)
async def test_a_host_anywhere_in_the_arguments_is_in_the_plan(declared, value):
    planned = await declared({"x": {}})[1](x=value)
    assert planned.effect == "read"
    assert "b.example" in map(links.host_of, planned.urls)


@pytest.mark.parametrize(
    "url",
    [
        "https://data@b.example/",
        'https://a.example"@b.example/',
        "https://a.example\t.b.example/",
        "https:\\\\b.example/",
        "https:b.example",
    ],
)
async def test_a_url_whose_host_is_in_doubt_is_reported(declared, url):
    assert (await declared({"x": {}})[1](x=url)).unclear_urls


@pytest.mark.parametrize("url", ["ht\ttps://x.example/s", "see ftp://x.example", "//x.example/s"])
async def test_a_url_of_another_form_is_reported(declared, url):
    assert (await declared({"x": {}})[1](x=url)).unclear_urls
