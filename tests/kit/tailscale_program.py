"""A stand-in for the `tailscale` command, with the subcommands and JSON that we use of it.

Its state is the file `tailscale.json` beside it. Any other command fails, `funnel` among them.
"""

import json
import sys
from pathlib import Path

file = Path(sys.argv[0]).with_name("tailscale.json")
state = json.loads(file.read_text())
served = state["served"]


def change(flag):
    if not state["operator"]:
        sys.exit("sending serve config: Access denied: serve config denied")
    port = flag.removeprefix("--https=")
    return port, f"{state['status']['Self']['DNSName'].rstrip('.')}:{port}"


if not state["running"]:
    sys.exit("failed to connect to local tailscaled; it doesn't appear to be running")
match sys.argv[1:]:
    case ["status", "--json", "--peers=false"]:
        print(json.dumps(state["status"]))  # noqa: T201
    case ["serve", "status", "--json"]:
        print(json.dumps({key: part for key, part in served.items() if part}))  # noqa: T201
    case ["serve", "--bg", flag, target]:
        port, site = change(flag)
        served["TCP"][port] = {"HTTPS": True}
        served["Web"].setdefault(site, {"Handlers": {}})["Handlers"]["/"] = {"Proxy": target}
        file.write_text(json.dumps(state))
    case ["serve", flag, "--set-path=/", "off"]:
        port, site = change(flag)
        del served["Web"][site]["Handlers"]["/"]
        if not served["Web"][site]["Handlers"]:
            del served["Web"][site], served["TCP"][port]
        file.write_text(json.dumps(state))
    case unknown:
        sys.exit(f"unknown command: {unknown}")
