"""The shop's orders and its refund ledger. Every query names the customer."""

from dataclasses import dataclass

from sqlalchemy import text
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine

_TABLES = (
    """CREATE TABLE IF NOT EXISTS orders (
        id TEXT PRIMARY KEY, customer TEXT NOT NULL, status TEXT NOT NULL, cents INTEGER NOT NULL
    )""",
    "CREATE TABLE IF NOT EXISTS refunds (order_id TEXT PRIMARY KEY, cents INTEGER NOT NULL)",
)
_EXAMPLES = (
    ("A-1001", "ada", "shipped", 4900),
    ("A-1002", "ada", "delivered", 1200),
    ("A-1003", "ben", "delivered", 64900),
    ("A-1004", "ben", "packing", 8900),
    ("A-1005", "chen", "delivered", 4900),
    ("A-1006", "chen", "cancelled", 1200),
)
CUSTOMERS = sorted({customer for _, customer, _, _ in _EXAMPLES})


@dataclass(frozen=True)
class Order:
    id: str
    status: str
    cents: int
    refunded_cents: int | None


async def prepare(db: AsyncConnection) -> None:
    for table in _TABLES:
        await db.execute(text(table))
    await db.execute(
        text("INSERT INTO orders VALUES (:id, :customer, :status, :cents) ON CONFLICT DO NOTHING"),
        [dict(zip(("id", "customer", "status", "cents"), row, strict=True)) for row in _EXAMPLES],
    )


async def of_customer(engine: AsyncEngine, customer: str) -> dict[str, Order]:
    query = """SELECT id, status, orders.cents, refunds.cents
               FROM orders LEFT JOIN refunds ON order_id = id
               WHERE customer = :customer ORDER BY id"""
    async with engine.connect() as db:
        rows = await db.execute(text(query), {"customer": customer})
    return {row[0]: Order(*row) for row in rows}


async def pay_back(engine: AsyncEngine, order_id: str, cents: int) -> bool:
    """False if the order already has a refund.

    The primary key is what pays once, through retries, two workers and a crash. With a payment
    provider, send the order's id as the idempotency key.
    """
    insert = "INSERT INTO refunds VALUES (:order_id, :cents) ON CONFLICT DO NOTHING"
    async with engine.begin() as db:
        result = await db.execute(text(insert), {"order_id": order_id, "cents": cents})
    return result.rowcount == 1
