"""The class server's set-ups that no cluster or container engine runs here."""

import json
import re
import shlex
import sys
from types import SimpleNamespace

import jsonschema
import pytest
import yaml
from support import REFERENCE, ROOT, need_reference

HUB = ROOT / "classroom" / "hub"
DOCKERFILE = (ROOT / "classroom" / "Dockerfile").read_text()


def load(path):
    return yaml.safe_load(path.read_text(encoding="utf-8"))


def merged(base, changes):
    """As Helm does it: maps merge, a null removes its key, and anything else replaces."""
    result = dict(base)
    for key, value in changes.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict) and isinstance(base.get(key), dict):
            result[key] = merged(base[key], value)
        else:
            result[key] = value
    return result


@pytest.fixture(scope="module")
def values():
    return load(ROOT / "classroom" / "values.yaml")


@pytest.fixture(scope="module")
def validate():
    need_reference()
    defaults = load(REFERENCE / "specs" / "jupyterhub-chart.defaults.yaml")
    schema = jsonschema.Draft7Validator(load(REFERENCE / "specs" / "jupyterhub-chart.schema.yaml"))
    return lambda values: schema.validate(merged(defaults, values))


def test_the_values_fit_the_charts_schema(validate, values):
    validate(values)


@pytest.mark.parametrize(
    "broken",
    [
        {"cull": {"timeout": "two hours"}},
        {"singleuser": {"memory": {"limits": "1G"}}},
        {"singleuser": {"storage": {"type": "persistent"}}},
        {"singleuser": {"image": {"tag": 0.1}}},
    ],
    ids=str,
)
def test_a_broken_value_fails(validate, values, broken):
    with pytest.raises(jsonschema.ValidationError):
        validate(merged(values, broken))


def test_the_values_let_nobody_in_until_the_instructor_lists_them(values):
    config = values["hub"]["config"]
    assert config["JupyterHub"]["authenticator_class"] == "github"
    closed = {"allow_all": False, "allow_existing_users": False, "allowed_users": []}
    assert config["Authenticator"] == closed
    assert values["proxy"]["https"]["enabled"]


def test_the_values_give_each_learner_an_origin_and_a_limit_and_hold_no_secret(values):
    hub = values["hub"]["config"]["JupyterHub"]
    assert hub["subdomain_host"] == "https://class.example.org"
    assert hub["cookie_host_prefix_enabled"]
    assert values["singleuser"]["memory"]["limit"] == "2G"
    assert "client_secret" not in values["hub"]["config"]["GitHubOAuthenticator"]
    assert "secretKeyRef" in values["hub"]["extraEnv"]["GITHUB_CLIENT_SECRET"]["valueFrom"]


def hub_config(section, **settings):
    return {"hub": {"config": {section: settings}}}


@pytest.mark.parametrize(
    ("mine", "advice"),
    [
        (hub_config("JupyterHub", subdomain_host=None), "subdomain_host"),
        (hub_config("JupyterHub", subdomain_host="http://class.example.org"), "subdomain_host"),
        (hub_config("GitHubOAuthenticator", oauth_callback_url="https://a.test"), "subdomain_host"),
        ({"proxy": {"https": {"enabled": False}}}, "proxy.https.enabled"),
        ({"proxy": {"https": {"type": "letsencrypt"}}}, "proxy.https.type"),
        ({"singleuser": {"memory": {"limit": None}}}, "singleuser.memory.limit"),
    ],
    ids=str,
)
def test_the_charts_hub_stops_when_an_override_makes_it_unsafe(values, monkeypatch, mine, advice):
    def start(values):
        def get_config(path):
            *parents, last = path.split(".")
            section = values
            for parent in parents:
                section = section[parent]
            return section.get(last)

        monkeypatch.setitem(sys.modules, "z2jh", SimpleNamespace(get_config=get_config))
        exec(values["hub"]["extraConfig"]["refuse-an-unsafe-hub"], {})

    start(values)
    with pytest.raises(SystemExit, match=advice):
        start(merged(values, mine))


def test_the_values_and_the_image_agree(values):
    server = values["singleuser"]
    assert f"\nCMD {json.dumps(server['cmd'])}\n" in DOCKERFILE
    assert f" HOME={server['storage']['homeMountPath']} " in DOCKERFILE
    assert f" COURSE_LANG={server['extraEnv']['COURSE_LANG']} " in DOCKERFILE


def test_the_image_is_given_what_it_copies_and_nothing_else():
    lines = re.findall(r"^COPY (.*)", DOCKERFILE, re.MULTILINE)
    copied = {source for line in lines for source in shlex.split(line)[:-1]}
    assert all((ROOT / source).exists() for source in copied)
    rules = (ROOT / "classroom" / "Dockerfile.dockerignore").read_text().splitlines()
    assert {rule[1:] for rule in rules if rule.startswith("!")} == copied
    assert {"*", "**/.env*"} <= set(rules)


def test_the_containers_use_one_python():
    version = re.search(r"^FROM python:([\d.]+)", DOCKERFILE, re.MULTILINE)[1]
    assert (ROOT / ".binder" / "runtime.txt").read_text().strip() == f"python-{version}"
    devcontainer = json.loads((ROOT / ".devcontainer" / "devcontainer.json").read_text())
    assert devcontainer["image"].endswith(f"python:{version}")


def test_the_hubs_lock_fits_beside_the_courses_and_stays_out_of_it():
    course, hub = (
        set(re.findall(r"^([\w.-]+)==(\S+)", (folder / "requirements.txt").read_text(), re.M))
        for folder in (ROOT, HUB)
    )
    names = {name for name, _ in course}
    assert "jupyterhub" in dict(hub) and "jupyterhub" not in names
    differing = {name for name, _ in hub - course} & names
    assert not differing, "run the command at the top of classroom/hub/requirements.txt"
