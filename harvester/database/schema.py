"""What a database is made of, as the log keeps it. It holds no row's values."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

Kind = Literal["integer", "float", "decimal", "boolean", "blob", "text"]


@dataclass
class Column:
    name: str
    type: str
    """In the database's own words."""
    kind: Kind
    nullable: bool = True
    default: str | None = None
    is_computed: bool = False
    is_left_out: bool = False


@dataclass
class Table:
    name: str
    schema: str | None
    """None for the default one."""
    columns: list[Column]
    key: list[str] = field(default_factory=list)
    indexes: list[dict[str, Any]] = field(default_factory=list)
    """Those that any database can have: `name`, `columns` and `unique`."""
    references: list[dict[str, Any]] = field(default_factory=list)
    """`columns`, and the `table` and columns that they refer `to`."""
    create: list[str] = field(default_factory=list)
    """Statements for a database of the same kind, before the rows."""
    finish: list[str] = field(default_factory=list)
    """And after the rows."""
    unportable: list[str] = field(default_factory=list)
    """The indexes that only such a database gets."""
    is_partitioned: bool = False
    is_transactional: bool = True
    is_shadow: bool = False
    """It comes into being with a virtual table."""

    @property
    def recorded(self) -> list[Column]:
        return [column for column in self.columns if not column.is_left_out]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Table":
        return replace(cls(**data), columns=[Column(**each) for each in data["columns"]])


@dataclass
class Surroundings:
    """What belongs to no table: types and sequences before them, and views and counters after."""

    dialect: str
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    computed: list[str] = field(default_factory=list)
    """What held rows that are not recorded, and that `after` works out afresh."""
    left_out: dict[str, dict[str, Any] | None] = field(default_factory=dict)
    """The tables whose rows are left out, each with its shape if that could be read."""


def label_of(schema: str | None, name: str) -> str:
    return f"{schema}.{name}" if schema else name
