"""Which construct of a CDK or CDKTF program a finding in its synthesised template belongs to."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable

from cfgcheck.text.locate import locate, route_of
from cfgcheck.text.mapped import Text
from cfgcheck.text.source import Source


class Constructs:
    def __init__(self, regions: Iterable[tuple[Text, Text]]) -> None:
        """Each is a construct's path, and the text that it made."""
        self._by_source: dict[Source, list[tuple[int, int, str]]] = defaultdict(list)
        for path, region in regions:
            source, start, end = locate(region)
            self._by_source[source].append((start, end, str(path)))
        for in_file in self._by_source.values():
            in_file.sort()

    def of(self, text: Text) -> str:
        """For text in another file, that of the call which reads it. Empty where there is none."""
        for place in (text, *route_of(text).references) if self._by_source else ():
            source, start, _ = locate(place[:1])
            regions = self._by_source.get(source, [])
            index = bisect_right(regions, start, key=lambda region: region[0]) - 1
            if index >= 0 and start < regions[index][1]:
                return regions[index][2]
        return ""
