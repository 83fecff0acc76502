"""The back end of the course's online shop: plain Python and SQLite, with no notion of agents.

Like a payment provider, it does what it is told. It does not ask whose order it is refunding, how
much is reasonable or whether it has done so before. Those rules are for the support desk to keep.
Money is in euro cents.
"""

import sqlite3
import threading
import weakref
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any


class NotFound(LookupError):
    """The shop has no such order, product or coupon."""


@dataclass(frozen=True)
class Order:
    id: str
    customer_id: str
    sku: str
    status: str
    total_cents: int


@dataclass(frozen=True)
class Product:
    sku: str
    name: str
    price_cents: int
    in_stock: int
    care: str


@dataclass(frozen=True)
class Coupon:
    code: str
    percent_off: int
    expires: str


@dataclass(frozen=True)
class Refund:
    id: int
    order_id: str
    cents: int
    key: str | None


_SCHEMA = """
    CREATE TABLE IF NOT EXISTS orders (id PRIMARY KEY, customer_id, sku, status, total_cents);
    CREATE TABLE IF NOT EXISTS products (sku PRIMARY KEY, name, price_cents, in_stock, care);
    CREATE TABLE IF NOT EXISTS coupons (code PRIMARY KEY, percent_off, expires);
    CREATE TABLE IF NOT EXISTS refunds (id INTEGER PRIMARY KEY, order_id, cents, key UNIQUE);
"""
_ORDERS = (
    Order("A-1001", "ada", "KETTLE", "shipped", 4900),
    Order("A-1002", "ada", "MUG", "delivered", 1200),
    Order("A-1003", "ben", "ESPRESSO", "delivered", 64900),
    Order("A-1004", "ben", "GRINDER", "packing", 8900),
    Order("A-1005", "chen", "KETTLE", "delivered", 4900),
    Order("A-1006", "chen", "MUG", "cancelled", 1200),
)
_PRODUCTS = (
    Product("KETTLE", "Gooseneck kettle", 4900, 14, "If it will not heat, descale it."),
    Product("MUG", "Stoneware mug", 1200, 120, "It is safe in a dishwasher."),
    Product("GRINDER", "Burr grinder", 8900, 0, "If it jams, unplug it and brush the burrs."),
    Product("ESPRESSO", "Espresso machine", 64900, 3, "If it leaks, reseat the water tank."),
)
_COUPONS = (Coupon("WELCOME10", 10, "2099-12-31"), Coupon("SPRING20", 20, "2020-05-31"))


class Shop:
    """A freshly stocked shop in memory or, given a path, one that outlives the process."""

    def __init__(self, path: str | Path = ":memory:") -> None:
        # The SDK runs synchronous tools on worker threads.
        self._lock = threading.Lock()
        self._db = sqlite3.connect(path, check_same_thread=False)
        self.close = weakref.finalize(self, self._db.close)
        with self._db as db:
            db.executescript(_SCHEMA)
            db.executemany("INSERT OR IGNORE INTO orders VALUES (?,?,?,?,?)", map(astuple, _ORDERS))
            db.executemany(
                "INSERT OR IGNORE INTO products VALUES (?,?,?,?,?)", map(astuple, _PRODUCTS)
            )
            db.executemany("INSERT OR IGNORE INTO coupons VALUES (?,?,?)", map(astuple, _COUPONS))

    def order(self, order_id: str) -> Order:
        return Order(*self._one("order", "SELECT * FROM orders WHERE id = ?", order_id))

    def orders_of(self, customer_id: str) -> list[Order]:
        rows = self._run("SELECT * FROM orders WHERE customer_id = ? ORDER BY id", customer_id)
        return [Order(*row) for row in rows]

    def product(self, sku: str) -> Product:
        return Product(*self._one("product", "SELECT * FROM products WHERE sku = ?", sku))

    def search(self, text: str) -> list[Product]:
        query = "SELECT * FROM products WHERE instr(lower(name), lower(?)) ORDER BY sku"
        return [Product(*row) for row in self._run(query, text)]

    def coupon(self, code: str) -> Coupon:
        return Coupon(*self._one("coupon", "SELECT * FROM coupons WHERE code = ?", code))

    def refund(self, order_id: str, cents: int, *, key: str | None = None) -> Refund:
        """Pay money back. A repeated `key` pays nothing more and returns the first refund."""
        self.order(order_id)
        if cents <= 0:
            raise ValueError(f"A refund must be a positive number of cents, not {cents}.")
        insert = """INSERT INTO refunds (order_id, cents, key) VALUES (?, ?, ?)
                    ON CONFLICT (key) DO UPDATE SET key = key RETURNING *"""
        return Refund(*self._run(insert, order_id, cents, key)[0])

    def refunds(self, order_id: str | None = None) -> list[Refund]:
        """The ledger, oldest first: all of it, or one order's part."""
        query = "SELECT * FROM refunds WHERE order_id = coalesce(?, order_id) ORDER BY id"
        return [Refund(*row) for row in self._run(query, order_id)]

    def _one(self, kind: str, query: str, key: str) -> Any:
        if rows := self._run(query, key):
            return rows[0]
        raise NotFound(f"There is no {kind} {key}.")

    def _run(self, statement: str, *values: object) -> list[Any]:
        with self._lock, self._db as db:
            return db.execute(statement, values).fetchall()
