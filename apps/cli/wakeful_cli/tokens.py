"""The `token` commands."""

from wakeful import Client
from wakeful.text import well_formed
from wakeful_cli import terminal
from wakeful_protos.gateway.v1 import token_pb2 as api


async def create(
    client: Client, name: str, sessions: list[str], methods: list[str], trusted: bool, as_json: bool
) -> None:
    token = api.ApiToken(
        name=well_formed(name),
        sessions=map(well_formed, sessions),
        methods=map(well_formed, methods),
        trusted=trusted,
    )
    reply = await client.call("CreateToken", api.CreateTokenRequest(token=token))
    if as_json:
        terminal.json(reply)
        return
    # The secret alone goes to stdout, so that a script can take it.
    terminal.out(reply.secret)
    terminal.err(
        f"{name} may call {', '.join(reply.token.methods)} in {', '.join(reply.token.sessions)}. "
        "Keep the token now: it cannot be shown again."
    )


async def show(client: Client, as_json: bool) -> None:
    reply = await client.call("ListTokens", api.ListTokensRequest())
    if as_json:
        terminal.json(reply)
    elif reply.tokens:
        heading = "NAME", "CREATED", "INPUTS", "SESSIONS", "METHODS"
        terminal.table([heading, *map(_row, reply.tokens)])
    else:
        terminal.out("There are no tokens.")


async def revoke(client: Client, name: str, as_json: bool) -> None:
    reply = await client.call("RevokeToken", api.RevokeTokenRequest(name=well_formed(name)))
    if as_json:
        terminal.json(reply)
    else:
        terminal.out(f"Revoked {name}. Every gateway refuses it within 2 seconds.")


def _row(token: api.ApiToken) -> tuple[str, ...]:
    created = terminal.local_time(token.create_time)
    inputs = "trusted" if token.trusted else "untrusted"
    return token.name, created, inputs, ",".join(token.sessions), ",".join(token.methods)
