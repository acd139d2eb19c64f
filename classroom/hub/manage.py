"""One server for the class, on JupyterHub. See docs/class-server.md."""

import argparse
import os
import re
import subprocess
import sys
from ipaddress import IPv4Address
from pathlib import Path

if sys.platform != "linux" or sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("The class server needs Linux, and Python 3.11 or newer.")

import access
import accounts
import installation
import launch
from layout import HubError, Layout


def main(argv: list[str]) -> int:
    arguments = vars(parser().parse_args(argv))
    command, layout = arguments.pop("command"), Layout(arguments.pop("folder"))
    try:
        if os.geteuid() != 0:
            raise HubError("Run this with sudo: each learner has a system account.")
        os.umask(0o022)  # Whatever root's own is, learners have to read the software.
        layout.create()
        access.check_folder(layout)
        if command == "add":
            _add(layout, arguments["list"])
        elif command == "password":
            print(accounts.set_password(layout, arguments["name"].lower()))
        else:
            launch.start(layout, launch.Options(**arguments))
    except (HubError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except subprocess.CalledProcessError:
        print("The install failed. Check the network and the disk, then retry.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nStopped. Run this again to finish.", file=sys.stderr)
        return 130
    return 0


def _add(layout: Layout, path: Path) -> None:
    saved = path.read_bytes()
    installation.borrow_packages(layout)
    import class_list  # It needs one of them.

    names = class_list.parse(saved)
    new = accounts.add(layout, names)
    print(f"Added: {len(new)}. Already in the class, and unchanged: {len(names) - len(new)}.")
    if new:
        print("Hand these passwords out now. They are stored nowhere, and `password` replaces one.")


def _absolute(text: str) -> Path:
    return Path(text).resolve()


def _minutes(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("give a whole number of minutes, or 0 for never")
    return int(text)


def _size(text: str) -> int:
    if found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([MG])(?:I?B?)", text.upper()):
        size = int(float(found[1]) * {"M": 2**20, "G": 2**30}[found[2]])
        if size >= 256 * 2**20:  # JupyterLab and one kernel need this much.
            return size
    raise argparse.ArgumentTypeError("give a size of at least 256M, such as 512M or 2G")


def _domain(text: str) -> str:
    if not re.fullmatch(r"([a-z0-9-]{1,63}\.)+[a-z][a-z0-9-]{0,62}", text.lower()):
        raise argparse.ArgumentTypeError("give a host name alone, such as class.example.org")
    return text.lower()


def parser() -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument(
        "--folder",
        type=_absolute,
        default="/srv/tool-calling-course",
        help="holds the software and the learners' homes (default: %(default)s)",
    )
    main_parser = argparse.ArgumentParser(description=__doc__)
    commands = main_parser.add_subparsers(dest="command", required=True)
    add = commands.add_parser("add", parents=[shared], help="make accounts from a class list")
    add.add_argument("list", type=Path, help="one login name a line, or a CSV file with headings")
    password = commands.add_parser("password", parents=[shared], help="replace a lost password")
    password.add_argument("name")

    start = commands.add_parser("start", parents=[shared], help="install and run the server")
    start.add_argument("--lang", type=str.lower, choices=("en", "ja"), default="en")
    start.add_argument("--domain", type=_domain, help="the hub's name: learners are at NAME.DOMAIN")
    start.add_argument("--cert", type=_absolute, help="a PEM certificate for DOMAIN and *.DOMAIN")
    start.add_argument("--key", type=_absolute, help="the certificate's key")
    start.add_argument(
        "--ip", type=IPv4Address, help="default: 127.0.0.1, or every address with --cert"
    )
    start.add_argument("--port", type=int, default=8000, help="default: %(default)s")
    start.add_argument(
        "--internal-ports",
        type=int,
        nargs=2,
        default=[8081, 8001],
        metavar=("HUB", "PROXY"),
        help="two more ports, on loopback only (default: 8081 8001)",
    )
    start.add_argument(
        "--memory",
        type=_size,
        default="2G",
        help="for all of one learner's processes together (default: %(default)s)",
    )
    start.add_argument(
        "--idle-minutes",
        type=_minutes,
        default=120,
        help="stop a learner's server when idle this long, 0 for never (default: %(default)s)",
    )
    return main_parser


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
