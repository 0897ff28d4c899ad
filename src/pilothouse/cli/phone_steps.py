"""The steps of `pilothouse phone`. The gateway does the work, as it does for the page."""

from pathlib import Path

import click

from pilothouse.cli.terminal.confirming import confirm
from pilothouse.cli.terminal.keyboard import StopRequestedError, at_terminal, open_keyboard
from pilothouse.cli.terminal.style import aside, complain
from pilothouse.client.client import Client
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.methods.phone import SetUpPhone
from pilothouse.protocol.phone import PhoneAddress, PhoneStatus
from pilothouse.text import one_line

_OTHER_WAYS = "Or give `--proxy URL`, or `--address URL` with `--certificate FILE`."


async def reach(client: Client, chosen: SetUpPhone | None, *, yes: bool) -> PhoneAddress:
    """Give an address that works: the one that was chosen, the one in use, or the best new one."""
    status = await client.phone_status()
    if chosen is None and status.url:
        aside(f"Checking {one_line(status.url)} …")
        try:
            return await client.check_phone()
        except RefusedError as error:
            # Our own entry in Tailscale may be mended unasked, but no other way is replaced so.
            if status.way != "tailscale" and (yes or not at_terminal()):
                raise
            complain(one_line(str(error)))
    chosen = chosen or await _choose(status, yes=yes)
    await confirm("Set that up?", _consequence(chosen, status), yes=yes)
    aside("Setting it up and checking it. A first certificate can take a minute …")
    return await client.set_up_phone(
        chosen.way, url=chosen.url, cert_path=chosen.cert_path, key_path=chosen.key_path
    )


async def take_back(client: Client, *, yes: bool) -> tuple[str, list[str]]:
    """Give what happened, and any warnings."""
    status = await client.phone_status()
    if status.way is None:
        by_hand = f" {status.url} is set by hand, in the configuration." if status.url else ""
        return f"There is nothing to undo.{by_hand}", []
    effect = "The phones and machines that use this address can no longer connect."
    await confirm(f"Stop answering at {status.url}?", effect, yes=yes)
    return f"The gateway no longer answers at {status.url}.", await client.undo_phone()


def whole_path(typed: str | None) -> str | None:
    """The gateway has another working folder. It expands `~` itself."""
    typed = (typed or "").strip()
    return typed if typed.startswith("~") else str(Path(typed).absolute()) if typed else None


async def _choose(status: PhoneStatus, *, yes: bool) -> SetUpPhone:
    problem = status.tailscale.problem
    if problem is None:
        if not (yes or at_terminal()):
            raise RefusedError(
                Reason.CONFIRMATION_REQUIRED,
                f"Tailscale can serve {status.tailscale.url}. Add `--yes` to set that up. "
                + _OTHER_WAYS,
            )
        return SetUpPhone("tailscale")
    if yes or not at_terminal():
        raise RefusedError(Reason.TAILSCALE_UNAVAILABLE, f"{problem} {_OTHER_WAYS}")
    click.echo(
        f"A phone needs an HTTPS address, and Tailscale is the easiest way to one.\n"
        f"{one_line(problem)}\nThen run this again. Or use what you have:\n"
        f"  1  A proxy that does HTTPS, and forwards to {one_line(status.local_url)}\n"
        f"  2  A certificate for this machine's name",
        err=True,
    )
    while (way := await _ask("Choose 1 or 2, or Enter to stop: ")) not in ("1", "2"):
        complain("That is neither 1 nor 2.")
    if way == "1":
        return SetUpPhone("proxy", await _ask("The proxy's address: "))
    url = await _ask("The address to serve, such as https://desk.example.org:8443: ")
    certificate = await _ask("The certificate's file: ")
    key = await _ask("The key's file, or Enter if it is the same: ", default=certificate)
    return SetUpPhone("certificate", url, whole_path(certificate), whole_path(key))


def _consequence(chosen: SetUpPhone, status: PhoneStatus) -> str:
    offer, saved = status.tailscale, "The address is saved in the configuration."
    if chosen.way == "proxy":
        return f"The gateway will answer whoever can reach your proxy at {chosen.url}. {saved}"
    if chosen.way == "certificate":
        return f"The gateway will also listen at {chosen.url}, with your certificate. {saved}"
    if offer.problem:
        raise RefusedError(Reason.TAILSCALE_UNAVAILABLE, offer.problem)
    return (
        f"Tailscale will serve the gateway at {offer.url}, to your tailnet only, "
        f"by `{offer.command}`. {saved}"
    )


async def _ask(prompt: str, default: str = "") -> str:
    try:
        answer = (await open_keyboard().answer(prompt)).strip() or default
    except StopRequestedError:
        answer = ""
    if not answer:
        aside("Nothing was changed.")
        raise click.exceptions.Exit(1)
    return answer
