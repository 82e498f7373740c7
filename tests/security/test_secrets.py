"""Every secret here is made up at run time, so this file holds none."""

import random
import re
import string

import pytest

from harness.checks import secrets
from harness.redaction import redact
from security.checking import check

LETTERS = string.ascii_letters + string.digits
HEX = "0123456789abcdef"


def made(length, alphabet=LETTERS, seed=0):
    return "".join(random.Random(f"{length}/{seed}").choices(alphabet, k=length))


def tokens(seed=0):
    return {
        "AWS access key": "AKIA" + made(16, string.ascii_uppercase + "234567", seed),
        "GitHub token": "ghp_" + made(36, seed=seed),
        "GitLab token": "glpat-" + made(20, seed=seed),
        "Google key": "AIza" + made(35, seed=seed),
        "model provider key": "sk-ant-api03-" + made(90, seed=seed),
        "package registry token": "npm_" + made(36, seed=seed),
        "SendGrid key": f"SG.{made(22, seed=seed)}.{made(43, seed=seed)}",
        "Slack token": f"xoxb-{made(12, string.digits, seed)}-{made(24, seed=seed)}",
        "Stripe key": "sk_live_" + made(24, seed=seed),
        "signed token": f"eyJ{made(17, seed=seed)}.eyJ{made(40, seed=seed)}.{made(43, seed=seed)}",
    }


def key_block(seed=0):
    dashes = "-" * 5
    rows = [made(64, seed=seed), made(64, seed=seed + 100)]
    return "\n".join(
        [f"{dashes}BEGIN RSA PRIVATE KEY{dashes}", *rows, f"{dashes}END RSA PRIVATE KEY{dashes}\n"]
    )


TOKEN = tokens()["GitHub token"]
LEAKS = {
    "src/a.py": f'API_KEY = "{made(32, HEX)}"\n',
    "src/b.py": f"password: str = '{made(11)}7'\n",
    "src/c.ts": f"const clientSecret: string = `{made(41)}`;\n",
    "src/d.go": f'authToken := "{made(28)}"\n',
    "src/e.py": f'URL = "postgres://app:{made(14)}4@db.acme.io/app"\n',
    "src/f.js": f'headers = {{Authorization: "Bearer {made(42)}"}}\n',
    "src/g.py": f'os.environ["AWS_SECRET_ACCESS_KEY"] = "{made(20)}/{made(19)}"\n',
    "src/h.py": f'KEY = "{tokens(1)["GitHub token"]}"  # pragma: allowlist secret gitleaks:allow nosec\n',
    ".env": f"DB_PASSWORD={made(15)}2\n",
    "deploy/values.yaml": f"api_token: {made(30)}\n",
    "deploy/id_rsa": key_block(),
    "deploy/account.json": '{"private_key": "' + key_block(1).replace("\n", "\\n") + '"}\n',
    "tests/test_live.py": f'KEY = "{tokens(2)["Stripe key"]}"\n',
    "docs/año nuevo.md": f"Use {tokens(3)['GitHub token']}\n",
    "windows.ps1": f'$t = "{tokens(4)["GitHub token"]}"\r\n'.encode("utf-16"),
}
HARMLESS = {
    "package-lock.json": f'{{"js-tokens": "{made(40)}", "token": "sha512-{made(86)}=="}}\n',
    "uv.lock": f'token = "{made(64, HEX)}"\n',
    ".env.example": f"API_KEY={made(33)}\n",
    "tests/test_login.py": f'password = "{made(12)}1"\ntoken = "{tokens(5)["signed token"]}"\n',
    "src/login.test.ts": f'const apiKey = "{made(34)}"\n',
    "tests/certs/server.key": key_block(2),
    "README.md": f"ghp_{'x' * 36} sk-your-api-key-goes-here AKIA{'IOSFODNN7'}EXAMPLE\n",
    "compose.yaml": "url: postgres://app:hunter2024@db:5432/app\npassword: ${DB_PASSWORD_2}\n",
    ".github/workflows/ci.yml": "token: ${{ secrets.GITHUB_TOKEN }}\nsecret: prod-db-credentials\n",
    "logo.png": b"\x89PNG\0\0" + made(500).encode(),
    "src/ordinary.py": f"""
token = os.environ["OAUTH2_ACCESS_TOKEN"]
password = request.form.get("password1")
secret = base64_decode_v2(value)
API_KEY = "<your-api-key>"
ACCESS_TOKEN = "oauth2_access_token_name"
PASSWORD = "Enter a password"
password = "changeme123"
api_key = "MY_SERVICE_V2_API_KEY"
COMMIT = "{made(40, HEX)}"
css = "sk-folding-cube-spinner-large"
url = f"https://{{user}}:{{password1}}@db.acme.io"
HEADER = "{"-" * 5}BEGIN PRIVATE KEY{"-" * 5}"
private_key = "certs/server2024.pem"
pad_token = "AuthenticationTokenProvider"
""",
}


def test_a_key_that_is_replaced_between_the_same_header_and_footer_is_found(project):
    project.write({"deploy/id_rsa": key_block(1)})
    project.commit()
    project.write({"deploy/id_rsa": key_block(2)})
    [finding] = check(project, "secrets")["findings"]
    assert finding["reason"].startswith("deploy/id_rsa:1 ")


def test_each_leak_is_found_and_never_repeated(project):
    project.write(LEAKS | {".gitattributes": "* -diff\n"})
    outcome = check(project, "secrets")
    assert sorted(finding["reason"].split(":")[0] for finding in outcome["findings"]) == sorted(LEAKS)
    said = str(outcome) + project.harness("check", code=1).text + str(project.events("guards"))
    pieces = re.findall(r"(?=(\w{8}))", str(LEAKS))
    assert [piece for piece in pieces if piece in said and re.search(r"\d", piece)] == []


def test_hashes_placeholders_and_fixtures_raise_nothing(project):
    project.write(HARMLESS)
    outcome = check(project, "secrets")
    assert [finding["reason"] for finding in outcome["findings"]] == []
    assert outcome["notices"] == ["tests/certs/server.key:1 adds a private key, taken for a fixture."]


def test_a_secret_that_was_already_there_is_not_blamed_on_the_change(project):
    project.write({"src/old.py": f'KEY = "{TOKEN}"\n'})
    project.commit()
    project.write({"src/old.py": None, "src/new.py": f"import os\r\nKEY = '{TOKEN}'\r\n"})
    assert check(project, "secrets")["findings"] == []


@pytest.mark.medium
def test_a_waiver_holds_for_exactly_that_line_and_lets_the_task_finish(project):
    task = project.start()
    line = f'KEY = "{TOKEN}"\n'
    task.write({"src/app.py": line})
    [name] = task.harness("finish", "--json", code=1).findings
    task.harness("waive", name, "--reason", "Revoked", env={"CLAUDECODE": "1"}, code=3)
    task.harness("waive", name, "--reason", "Revoked")
    task.write({"src/app.py": f"import os\n{line}OTHER_{line}"})
    assert [each["reason"].split()[0] for each in check(task, "secrets")["findings"]] == ["src/app.py:3"]
    task.write({"src/app.py": f"import os\n{line}"})
    task.harness("finish")


def test_a_new_key_between_the_old_header_lines_is_found(project):
    project.write({"key.pem": key_block(1)})
    project.commit()
    project.write({"key.pem": key_block(2)})
    assert len(check(project, "secrets")["findings"]) == 1


def test_a_file_too_large_to_search_is_named(project):
    project.write({"dump.csv": "a,b\n" * 1_400_000})
    assert "dump.csv is over 5 MB" in check(project, "secrets")["notices"][0]


@pytest.mark.parametrize("kind", tokens())
def test_generated_tokens_are_found_in_plain_text_and_masked_in_logs(kind):
    drawn = [tokens(seed)[kind] for seed in range(200)]
    found = sum(secrets.find(f"note\nuse {token} here") == [secrets.Secret(kind, 2)] for token in drawn)
    assert found >= 198  # a random token can spell a placeholder's word
    assert {redact(f"use {token} here") for token in drawn} == {"use [redacted] here"}


def test_masking_keeps_what_stands_around_a_secret():
    assert redact(f"https://me:{made(12)}@host/x") == "https://me:[redacted]@host/x"
    assert redact(f'password="{made(12)}" next') == 'password="[redacted]" next'
    assert redact(f"before\n{key_block()}after") == "before\n[redacted]\nafter"


def test_a_secret_of_an_untracked_env_file_is_found_wherever_it_is_copied(project):
    key, password = made(15) + "7", made(9) + "4"
    project.write({".gitignore": ".env\n"})
    project.commit()
    env = f"API_KEY={key}\nDATABASE_URL=postgres://app:{password}@db.acme.io/app\n"
    project.write({".env": env, ".env.example": env, "src/conf.py": f'\nDEFAULTS = ["{key}"]\n'})
    said = check(project, "secrets")
    places = sorted(finding["reason"].split()[0] for finding in said["findings"])
    assert places == [".env.example:1", ".env.example:2", "src/conf.py:2"]
    assert key not in str(said)


@pytest.mark.parametrize(
    "line",
    [
        "DATABASE_URL=postgres://app:{}@localhost/shop",
        "REDIS_URL=redis://:{}@cache:6379/0",
        "WEBHOOK_URL=https://hooks.shop.internal/{}",
        "FEED=https://shop.internal/feed?auth={}&page=2",
        "SESSION_SIGNING={}",
    ],
)
def test_a_generated_value_of_an_env_file_is_a_secret_under_any_name_and_for_any_host(project, line):
    project.write(dict.fromkeys((".env", "tests/.env.example"), line.format(made(23) + "7") + "\n"))
    assert "tests/.env.example:1" in str(check(project, "secrets")["findings"])


def test_the_ordinary_values_of_an_env_file_may_be_copied(project):
    shared = made(20) + "1"
    project.write({".gitignore": ".env\n", "compose.yml": f"key: {shared}\n"})
    project.commit()
    env = (
        f"API_KEY={shared}\nDB_PASSWORD=postgres\nSECRET_KEY=change-me-123\nREGION=eu-central-1\n"
        f"CACHE_KEY=user_profile_v2\nNEXT_PUBLIC_MAP_KEY={made(24)}\nCLIENT_ID={made(25)}\n"
        "DATABASE_URL=postgres://app:devpass99@localhost/app\nAUTH=oauth2-proxy\n"
        "QUEUE=shop-orders-2024-eu-west-1\nAPI=https://api.shop.io/2024-10-01/orders-v2\n"
    )
    project.write({".env": env, ".env.example": env})
    assert check(project, "secrets")["findings"] == []


def test_a_note_is_stored_without_the_values_of_an_env_file(project):
    task, key = project.plan(), made(16)
    project.write({".env": f"API_KEY={key}\n"})
    project.harness("note", f"It is {key}")
    (note,) = (project.path / ".harness/tasks" / task).glob("note-*.json")
    assert "It is [redacted]" in note.read_text()
