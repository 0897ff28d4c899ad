"""Setting up the phones' address, checking it, keeping it served, and taking it back."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

from pilothouse.config import load, schema
from pilothouse.config.live import LiveConfig
from pilothouse.errors import Reason, RefusedError
from pilothouse.gateway.listener import Listener
from pilothouse.gateway.phone import setting, tailscale
from pilothouse.gateway.phone.own_tls import OwnTls, own_address
from pilothouse.gateway.phone.private import addresses_of, origin_of
from pilothouse.gateway.phone.probe import probe
from pilothouse.gateway.phone.tailscale import Tailnet
from pilothouse.protocol.phone import PhoneAddress, PhoneStatus, TailscaleOffer, Way
from pilothouse.tasks import wait_for

log = logging.getLogger(__name__)

RETRY_SECONDS = 30


class PhoneAccess:
    """Nothing is saved until the address has been seen to work."""

    def __init__(self, config: LiveConfig, listener: Listener) -> None:
        self._config = config
        self._addresses = listener.addresses
        self._target = tailscale.target_for(listener.addresses.local_url)
        self._own_tls = OwnTls(listener)
        self._one_at_a_time = asyncio.Lock()
        self._reported: str | None = None

    @asynccontextmanager
    async def serving(self, *, temporary: bool) -> AsyncIterator[None]:
        """A temporary gateway leaves no entry behind in Tailscale."""
        await self._listen_as_saved()
        following = asyncio.create_task(self._keep_listening())
        try:
            yield
        finally:
            following.cancel()
            await asyncio.wait([following])
            await self._own_tls.close()
            if temporary:
                await _withdraw(self._saved)

    async def status(self) -> PhoneStatus:
        try:
            url = self._tailscale_url(await self._tailnet())
            offer = TailscaleOffer(url, tailscale.command_to_serve(url, self._target))
        except RefusedError as error:
            offer = TailscaleOffer(problem=str(error))
        return PhoneStatus(self._addresses.local_url, offer, self._url, _way_of(self._saved))

    async def check(self) -> PhoneAddress:
        async with self._one_at_a_time:
            if self._url is None:
                raise RefusedError(
                    Reason.NOT_FOUND, "The gateway has no HTTPS address. Run `pilothouse phone`."
                )
            url = origin_of(self._url)
            if _way_of(self._saved) == "tailscale":
                tailnet = await self._tailnet()
                return await self._checked(url, tailnet.addresses, tailnet.warnings)
            await self._own_tls.apply(self._saved)
            return await self._checked(url, await addresses_of(url), [])

    async def use_tailscale(self) -> PhoneAddress:
        async with self._changing():
            tailnet = await self._tailnet()
            url = self._tailscale_url(tailnet)
            was = tailnet.target_of(url)
            is_users = was is not None and schema.Phone(url, was) != self._saved
            phone = schema.Phone(url, None if is_users else self._target)
            try:
                if was != self._target:
                    await tailscale.serve(url, self._target)
                return await self._adopt(phone, tailnet.addresses, tailnet.warnings)
            except BaseException:
                if was is None:
                    for warning in await _withdraw(phone):
                        log.warning("%s", warning)
                elif was != self._target:
                    with suppress(RefusedError):
                        await tailscale.serve(url, was)
                raise

    async def use_proxy(self, url: str) -> PhoneAddress:
        async with self._changing():
            addresses = await addresses_of(url)
            await self._own_tls.close()  # Or it could pass for the proxy that is to replace it.
            return await self._adopt(schema.Phone(url), addresses, [])

    async def use_certificate(self, url: str, cert_path: str, key_path: str | None) -> PhoneAddress:
        async with self._changing():
            bind = own_address(url, await addresses_of(url))
            phone = schema.Phone(url, bind=bind, cert_path=cert_path, key_path=key_path)
            await self._own_tls.apply(phone)
            return await self._adopt(phone, [bind], [])

    async def undo(self) -> list[str]:
        async with self._changing():
            return await self._replace(schema.Phone())

    @property
    def _saved(self) -> schema.Phone:
        return self._config.current.gateway.phone

    @property
    def _url(self) -> str | None:
        url = self._saved.url or self._addresses.outside_url
        return url if url and url.lower().startswith("https:") else None

    async def _tailnet(self) -> Tailnet:
        tailnet = await Tailnet.ask()
        tailnet.require_no_funnel_to(self._target)
        return tailnet

    def _tailscale_url(self, tailnet: Tailnet) -> str:
        """A phone's login belongs to its address, so that stays when the gateway's port moves."""
        url, target = self._saved.url, self._saved.tailscale_target
        if url and target and tailnet.is_ours_or_free(url, target):
            return url
        return tailnet.url_for(self._target)

    @asynccontextmanager
    async def _changing(self) -> AsyncIterator[None]:
        setting.require_editable(self._config.current.path)
        async with self._one_at_a_time:
            try:
                yield
            finally:
                await self._listen_as_saved()

    async def _adopt(
        self, phone: schema.Phone, addresses: list[str], warnings: list[str]
    ) -> PhoneAddress:
        assert phone.url, "Only `undo` saves settings that have none."
        checked = await self._checked(phone.url, addresses, warnings)
        checked.warnings += await self._replace(phone)
        port = urlsplit(self._addresses.local_url).port
        if not phone.bind and port != self._config.current.gateway.port:
            checked.warnings.append(
                f"This lasts only while the gateway is on port {port}. Set `gateway.port` to it."
            )
        return checked

    async def _checked(self, url: str, addresses: list[str], warnings: list[str]) -> PhoneAddress:
        return PhoneAddress(url, [*warnings, *await probe(self._addresses, url, addresses)])

    async def _replace(self, phone: schema.Phone) -> list[str]:
        before = self._saved
        await asyncio.to_thread(setting.save, self._config.current.path, phone)
        with suppress(load.ConfigError):  # It was broken just now, and the log says so.
            await self._config.reload()
        return await _withdraw(before) if before.url != phone.url else []

    async def _keep_listening(self) -> None:
        """A VPN may come up after the gateway, and a certificate is renewed without notice."""
        changed = asyncio.Event()
        self._config.on_change(changed.set)
        while True:
            with suppress(TimeoutError):
                await wait_for(changed.wait(), RETRY_SECONDS)
            changed.clear()
            async with self._one_at_a_time:
                await self._listen_as_saved()

    async def _listen_as_saved(self) -> None:
        try:
            await self._own_tls.apply(self._saved)
            self._reported = None
        except RefusedError as error:
            if str(error) != self._reported:
                log.warning("Phones may not reach %s. %s", self._saved.url, error)
            self._reported = str(error)


def _way_of(phone: schema.Phone) -> Way | None:
    if not phone.url:
        return None
    if phone.cert_path:
        return "certificate"
    return "tailscale" if phone.tailscale_target else "proxy"


async def _withdraw(phone: schema.Phone) -> list[str]:
    if phone.url and phone.tailscale_target:
        return await tailscale.withdraw(phone.url, phone.tailscale_target)
    return []
