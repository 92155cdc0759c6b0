"""An observation as feeds and `ItemAdapter` see it: a few plain values."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from itemadapter import ItemAdapter
from itemadapter.adapter import AdapterInterface

from harvester.harvest.observation import Observation
from harvester.times import stamp

_FIELDS: dict[str, Callable[[Observation], object]] = {
    "url": lambda item: item.url,
    "time": lambda item: stamp(item.time),
    "verdict": lambda item: (
        "excluded" if item.problem and item.problem.how == "excluded" else item.verdict and item.verdict.value
    ),
    "status": lambda item: item.problem.status if item.problem else item.status,
    "mime": lambda item: item.mime,
    "size": lambda item: item.received.digests.size if item.received and item.status != 304 else None,
    "sha256": lambda item: item.received.digests.sha256 if item.received and item.status != 304 else None,
    "location": lambda item: item.location,
    "extent": lambda item: item.extent,
    "reason": lambda item: item.problem and item.problem.reason,
}


class ObservationAdapter(AdapterInterface):
    @classmethod
    def is_item_class(cls, item_class: type) -> bool:
        return issubclass(item_class, Observation)

    @classmethod
    def get_field_names_from_class(cls, item_class: type) -> list[str]:
        return list(_FIELDS)

    def __getitem__(self, name: str) -> object:
        return _FIELDS[name](self.item)

    def __setitem__(self, name: str, value: Any) -> None:
        raise TypeError("these fields cannot be altered; after order 300, a pipeline may return a dict in its place")

    def __delitem__(self, name: str) -> None:
        self[name] = None

    def __iter__(self) -> Iterator[str]:
        return iter(_FIELDS)

    def __len__(self) -> int:
        return len(_FIELDS)


def register() -> None:
    if ObservationAdapter not in ItemAdapter.ADAPTER_CLASSES:
        ItemAdapter.ADAPTER_CLASSES = deque([ObservationAdapter, *ItemAdapter.ADAPTER_CLASSES])
