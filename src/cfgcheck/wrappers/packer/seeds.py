"""The boot configuration among the files that a source serves: NoCloud seeds, Ignition configs and scripts."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cfgcheck.core.files import Unreadable
from cfgcheck.documents.kind import DocumentKind
from cfgcheck.text.mapped import LimitExceeded, Text
from cfgcheck.wrappers.hcl.evaluation import Evaluation
from cfgcheck.wrappers.hcl.user_data import as_payloads, is_user_data
from cfgcheck.wrappers.hcl.values import Value
from cfgcheck.wrappers.model import Payload, Role
from cfgcheck.wrappers.packer import paths
from cfgcheck.wrappers.packer.boot_command import BootCommand
from cfgcheck.wrappers.packer.media import Entry, Made, Medium, discs, http_server
from cfgcheck.wrappers.packer.seed_checks import SeedChecks, seed_prefix
from cfgcheck.wrappers.unread import answer_file

_USER_DATA_NAMES = ("user-data", "user_data")


class Served(NamedTuple):
    payloads: tuple[Payload, ...]
    """Those that the machine is known to boot with."""
    others: dict[str, tuple[Payload, ...]]
    """By path, those that it may not get, or that cloud-init keeps apart from its user-data."""
    vendor_data: Text | None


class _Place(NamedTuple):
    medium: Medium
    path: str
    entry: Entry


def read_served(evaluation: Evaluation, source: Value, made: Made) -> Served:
    return _Reader(evaluation, source, made).read()


class _Reader:
    def __init__(self, evaluation: Evaluation, source: Value, made: Made) -> None:
        self._evaluation = evaluation
        self._command = BootCommand.of(source)
        self._server = http_server(evaluation, source, made)
        self._discs = list(discs(evaluation, source, made))

    def read(self) -> Served:
        named = list(self._named())
        listed = list(self._listed(is_any_named=bool(named)))
        places = {(place.medium.noun, place.path): place for place in (*named, *listed)}.values()
        configurations = [place for place in places if self._is_configuration(place)]
        own = self._own(configurations, named)
        payloads = self._payloads(own) if own else ()
        others = {place.path: self._payloads(place) for place in configurations if place is not own}
        vendor_data = self._beside(own, "vendor-data") if own else None
        if own and vendor_data:
            others[own.path.replace("user-data", "vendor-data")] = tuple(as_payloads(self._evaluation, vendor_data))
        is_autoinstall = any("autoinstall" in payload.text.raw for payload in payloads)
        SeedChecks(self._evaluation, self._command, self._server, self._discs, is_autoinstall).report()
        return Served(payloads, others, vendor_data)

    def _named(self) -> Iterator[_Place]:
        """The files on the server that the boot command asks for."""
        server = self._server
        for address in self._command.addresses():
            if server is None or address.path is None:
                continue
            path = (
                f"{seed_prefix(self._evaluation, server, address.path)}user-data" if address.is_seed else address.path
            )
            if entry := server.get(self._evaluation, path):
                yield _Place(server, posixpath.normpath(path), entry)

    def _listed(self, *, is_any_named: bool) -> Iterator[_Place]:
        """A folder may hold the files of other templates too, so it is listed only if nothing says which are used."""
        media, server = list(self._discs), self._server
        if server and (server.folder is None or (self._is_unsure and not is_any_named)):
            media.append(server)
        for medium in media:
            yield from (_Place(medium, path, entry) for path, entry in medium.listed(self._evaluation).items())

    @property
    def _is_unsure(self) -> bool:
        return self._command.is_open or any(address.path is None for address in self._command.addresses())

    def _is_configuration(self, place: _Place) -> bool:
        """An installer's answers in a format that we do not read are listed as unchecked."""
        if place.path.endswith(_USER_DATA_NAMES):
            return True
        text = self._peek(place.entry)
        if text is None or place.path.endswith(("meta-data", "vendor-data", "network-config")):
            return False
        if unread := answer_file(text.raw):
            offset, reason = unread
            self._evaluation.unchecked(text[offset : offset + 1], reason)
            return False
        # A script on the disk is checked as any other file is.
        return is_user_data(text) and not (isinstance(place.entry.content, Path) and text.raw.startswith("#!"))

    def _peek(self, entry: Entry) -> Text | None:
        """Its text, which does not count as checked."""
        if not isinstance(entry.content, Path):
            return entry.content
        try:
            return self._evaluation.reading.read(entry.content)
        except (Unreadable, LimitExceeded):
            return None

    def _own(self, configurations: list[_Place], named: list[_Place]) -> _Place | None:
        """The one that the boot command names, or that lies on a disc, or the only one that it may name."""
        paths_named = {place.path for place in named}
        seeds = [place for place in configurations if not self._is_plain_script(place)]
        served = [place for place in seeds if place.medium is self._server]
        choices = [place for place in served if place.path in paths_named]
        choices = choices or [place for place in seeds if place.medium is not self._server]
        choices = choices or (served if self._is_unsure else [])
        return choices[0] if len(choices) == 1 else None

    def _is_plain_script(self, place: _Place) -> bool:
        content = place.entry.content
        return isinstance(content, Text) and content.raw.startswith("#!") and not place.path.endswith(_USER_DATA_NAMES)

    def _payloads(self, place: _Place) -> tuple[Payload, ...]:
        text = self._text(place.entry).within(place.medium.noun)
        if self._is_plain_script(place):
            return (Payload(text, Role.FILE, kind=DocumentKind.SCRIPT),)
        payloads = as_payloads(self._evaluation, text)
        if network := self._beside(place, "network-config"):
            payloads += as_payloads(self._evaluation, network, Role.NETWORK_CONFIG)
        return tuple(payloads)

    def _beside(self, user_data: _Place, name: str) -> Text | None:
        """Another file of the same seed, unless it is empty."""
        if not user_data.path.endswith("user-data"):
            return None
        entry = user_data.medium.get(self._evaluation, user_data.path.removesuffix("user-data") + name)
        text = self._text(entry) if entry else None
        return text.within(user_data.medium.noun) if text and text.raw.strip() else None

    def _text(self, entry: Entry) -> Text:
        if isinstance(entry.content, Path):
            return paths.read_found(self._evaluation, entry.content, entry.named_by)
        return entry.content
