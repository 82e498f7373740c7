"""`doctor` shows that a test gate can fail, and its remedies work as they are printed."""

import re

import pytest

CONFIG = ".harness/config.toml"
TEST = "import unittest, shop\n\nclass A(unittest.TestCase):\n    def test_it(self): assert shop.ONE\n"
FILES = {".gitignore": "__pycache__/\n.env\n", "shop.py": "ONE = 1\n", "test_shop.py": TEST}


def with_gate(make_project, command, files=FILES):
    return make_project(files | {CONFIG: f'version = 1\nsource = ["shop.py"]\n[gates]\ntest = "{command}"\n'})


def examined(project, code):
    return {each["name"]: each for each in project.harness("doctor", "--json", code=code).json["checks"]}


def apply(project, fix):
    """Delete the gate, and add the lines at the end."""
    kept = re.sub(r"(?m)^test = .*\n", "", project.read(CONFIG))
    project.write({CONFIG: f"{kept}{fix.partition('add at the end:')[2]}\n"})
    project.commit()


@pytest.mark.slow
def test_a_real_test_gate_goes_red_while_the_checkout_stays_as_it_is(make_project):
    project = with_gate(make_project, "python -m unittest")
    assert examined(project, 0)["fault test"]["status"] == "ok"
    assert project.git("status", "--short") == ""


@pytest.mark.slow
@pytest.mark.parametrize("command", ["echo fine", "python -m py_compile shop.py"])
def test_a_gate_that_cannot_fail_is_a_failure_whose_remedy_works(make_project, command):
    project = with_gate(make_project, command)
    fault = examined(project, 1)["fault test"]
    assert fault["status"] == "fail"
    apply(project, fault["fix"])
    assert examined(project, 0)["fault test"]["status"] == "ok"


@pytest.mark.slow
def test_a_gate_that_lacks_its_dotenv_gets_the_lines_that_copy_the_example(make_project):
    files = FILES | {"shop.py": "ONE = open('.env').read()\n", ".env.example": "A=1\n"}
    project = with_gate(make_project, "python3 -m unittest discover", files)
    apply(project, examined(project, 0)["gate test"]["fix"])
    assert examined(project, 0)["gate test"]["status"] == "ok"


@pytest.mark.slow
def test_a_typecheck_that_cannot_find_its_own_package_gets_the_lines_that_build_first(make_project):
    gates = 'build = "mkdir -p dist"\ntypecheck = "python types.txt"\n'
    complaint = "a.ts(1,2): error TS2307: Cannot find module 'shop/crypto' or its type declarations."
    project = make_project(
        {
            CONFIG: f'version = 1\nsource = ["a.ts"]\n[gates]\n{gates}',
            ".gitignore": "dist\n",
            "package.json": '{"name": "shop"}',
            "a.ts": "",
            "types.txt": f"import os, sys\nos.path.isdir('dist') or sys.exit({complaint!r})\n",
        }
    )
    fix = examined(project, 0)["gate typecheck"]["fix"]
    project.write({CONFIG: project.read(CONFIG).partition("typecheck")[0]})
    apply(project, fix)
    assert examined(project, 0)["gate typecheck"]["status"] == "ok"


MANAGE = """\
import os, sys
if sys.argv[1] == "collectstatic":
    os.makedirs("static", exist_ok=True)
elif not os.path.isdir("static"):
    for number in range(30):
        print(f"ERROR: test_{number}", *(f"  File {number}.py, line {n}" for n in range(9)), sep="\\n")
        print(f"    raise Error({number})\\n  a\\n  b\\n  c\\n  d" * (number == 0))
        print("ValueError: Missing staticfiles manifest entry for 'app.css'" * (10 < number < 20))
    sys.exit(1)
import shop
"""


@pytest.mark.slow
def test_a_gate_that_lacks_static_files_shows_that_with_the_lines_that_collect_them(make_project):
    project = with_gate(make_project, "python ./manage.py test", {"shop.py": "", "manage.py": MANAGE})
    gate = examined(project, 0)["gate test"]
    assert "Missing staticfiles manifest entry" in gate["detail"]
    apply(project, gate["fix"])
    assert "passes" in examined(project, 0)["gate test"]["detail"]
