"""What a system has stored, whatever its tables are."""

import asyncpg

_TABLES = "SELECT relid::regclass::text FROM pg_stat_user_tables"


async def row_bytes(database_url: str) -> int:
    """Of all live rows, without indexes."""
    connection = await asyncpg.connect(database_url)
    try:
        sums = [
            await connection.fetchval(f"SELECT coalesce(sum(pg_column_size(t.*)), 0) FROM {name} t")
            for (name,) in await connection.fetch(_TABLES)
        ]
        return sum(sums)
    finally:
        await connection.close()
