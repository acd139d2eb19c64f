"""JupyterHub's settings. `manage.py start` runs it in the class's state folder."""

import atexit
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

from jupyterhub.spawner import LocalProcessSpawner  # type: ignore[import-not-found, unused-ignore]

sys.path.append(str(Path(__file__).parent))
import memory

c = get_config()  # type: ignore[name-defined]  # noqa: F821
settings = json.loads(os.environ["CLASS_SETTINGS"])
hub_port, proxy_port = settings["internal_ports"]

c.JupyterHub.bind_url = settings["bind_url"]
c.JupyterHub.subdomain_host = settings["subdomain_host"]
# Without the prefix, a page on one learner's host could plant a cookie on all the others.
c.JupyterHub.cookie_host_prefix_enabled = bool(settings["subdomain_host"])
c.JupyterHub.ssl_cert = settings["cert"]
c.JupyterHub.ssl_key = settings["key"]
c.JupyterHub.hub_bind_url = f"http://127.0.0.1:{hub_port}"
c.ConfigurableHTTPProxy.api_url = f"http://127.0.0.1:{proxy_port}"
c.ConfigurableHTTPProxy.command = [settings["proxy"]]
c.ConfigurableHTTPProxy.log_level = "warn"

# The group is read at each login, so a latecomer needs no restart.
c.JupyterHub.authenticator_class = "pam"
c.PAMAuthenticator.allowed_groups = {settings["group"]}
c.PAMAuthenticator.executor_threads = 16  # PAM holds a thread for seconds after each mistyping.
c.Authenticator.allow_all = False
c.Authenticator.allow_existing_users = False
c.Authenticator.delete_invalid_users = True  # Forget an account that `userdel` has removed.

groups = memory.MemoryGroups(settings["group"])
atexit.register(groups.remove)


class LimitedSpawner(LocalProcessSpawner):  # type: ignore[misc, unused-ignore]
    """JupyterHub's own spawner takes `mem_limit`, and does nothing to enforce it."""

    def make_preexec_fn(self, name: str) -> Callable[[], None]:
        group = groups.limit(name, self.mem_limit)
        become_the_learner = super().make_preexec_fn(name)

        def prepare() -> None:
            memory.join(group)
            become_the_learner()

        return prepare


c.JupyterHub.spawner_class = LimitedSpawner if settings["memory_limit"] else LocalProcessSpawner
c.Spawner.mem_limit = settings["memory_limit"]
c.Spawner.cmd = [
    "/bin/sh",
    "-c",
    # The redirections keep root's terminal out of the learner's processes. The account's own
    # shell is nologin, so JupyterLab's terminals are given another.
    'umask 077; export SHELL=/bin/bash; exec "$@" </dev/null >"$HOME/.server.log" 2>&1',
    "sh",
    sys.executable,
    str(Path(sys.prefix, "learner_server.py")),
]
c.Spawner.env_keep = []
c.Spawner.environment = {
    "COURSE_LANG": settings["lang"],
    "LANG": "C.UTF-8",
    "PATH": f"{sys.prefix}/bin:/usr/local/bin:/usr/bin:/bin",
}
# A whole class logs in at the same moment, perhaps on two cores.
c.Spawner.start_timeout = c.Spawner.http_timeout = 300

if idle := settings["idle_seconds"]:
    culler = [sys.executable, "-m", "jupyterhub_idle_culler", f"--timeout={idle}"]
    every = f"--cull-every={min(idle // 4, 300)}"
    c.JupyterHub.services = [{"name": "idle-culler", "command": [*culler, every]}]
    c.JupyterHub.load_roles = [
        {
            "name": "idle-culler",
            "services": ["idle-culler"],
            "scopes": ["list:users", "read:users:activity", "read:servers", "delete:servers"],
        }
    ]

if Path("local_config.py").exists():
    load_subconfig(str(Path("local_config.py").resolve()))  # type: ignore[name-defined]  # noqa: F821
    if c.JupyterHub.bind_url != settings["bind_url"] or "ip" in c.JupyterHub:
        sys.exit(
            "Take ip and bind_url out of local_config.py. Use --ip and --port, which are checked."
        )
