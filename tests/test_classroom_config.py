"""The class server's inputs, and the set-ups that no cluster or container engine runs here."""

import json
import re
import shlex
import sys

import jsonschema
import pytest
import yaml
from support import REFERENCE, ROOT, need_reference

HUB = ROOT / "classroom" / "hub"
sys.path.insert(0, str(HUB))
import class_list  # noqa: E402
from layout import HubError  # noqa: E402

DOCKERFILE = (ROOT / "classroom" / "Dockerfile").read_text()
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="the class server is for Linux")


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


@pytest.mark.parametrize(
    "saved",
    [
        b"learner01\nlearner02",
        b"\xef\xbb\xbflearner01\r\n\r\n  learner02 \r\nLEARNER01\r\n\r\n",
        b"learner01\rlearner02\r",
        b'Username,,\r\n"learner01",,\r\n,,\r\nlearner02,,\r\n',
        b"# Monday\nlearner01\nlearner02\n",
        "learner01\r\nlearner02\r\n".encode("utf-16"),
        "名前\r\nlearner01\r\nlearner02\r\n".encode("cp932"),
        "# José\nlearner01\nlearner02\n".encode("cp1252"),
        "名前\nｌｅａｒｎｅｒ０１\u3000\nlearner02\n".encode(),
    ],
)
def test_a_class_list_as_people_save_it(saved):
    assert class_list.parse(saved) == ["learner01", "learner02"]


@pytest.mark.parametrize(
    "name",
    [
        "learner 02",
        "learner,02",
        "2learner",
        "-o",
        "../x",
        "a:b",
        "a@example.org",
        "学生",
        "x" * 33,
    ],
)
def test_a_bad_name_is_shown_with_its_line(name):
    with pytest.raises(HubError, match=re.escape(f"line 3: {name!r}")):
        class_list.parse(f"learner01\n\n{name}\n".encode())


@pytest.mark.parametrize("saved", [b"", b"\xef\xbb\xbf\r\n", b"name\n", b"PK\x03\x04\xff\0"])
def test_an_empty_list_or_a_workbook_is_refused(saved):
    with pytest.raises(HubError, match="one (name )?a line"):
        class_list.parse(saved)


@linux_only
@pytest.mark.parametrize(
    ("flags", "url"),
    [
        ("", "http://127.0.0.1:8000"),
        ("--cert c --key k --port 443", "https://0.0.0.0:443"),
        ("--cert c --key k --ip 127.0.0.1", "https://127.0.0.1:8000"),
        ("--ip 0.0.0.0", "http://0.0.0.0:8000"),
    ],
)
def test_the_hub_is_on_loopback_unless_told_otherwise(flags, url):
    import launch
    import manage

    arguments = vars(manage.parser().parse_args(["start", *flags.split()]))
    del arguments["command"], arguments["folder"]
    assert launch.Options(**arguments).url == url
