import pytest

CAPABILITIES = """
[risk]
ordinary = ["src/**"]

[capabilities.billing]
paths = ["src/billing/**"]
contract = "docs/billing.md"

[capabilities.auth]
paths = ["src/auth/**"]
"""


@pytest.fixture
def divided(project):
    """Three folders of code, two of them capabilities. `auth` uses `billing`."""
    project.write(
        {
            ".harness/config.toml": project.read(".harness/config.toml") + CAPABILITIES,
            "docs/billing.md": "# billing\n\n<!-- hidden -->\n- Amounts are whole cents.\n",
            "src/billing/__init__.py": "",
            "src/billing/invoice.py": "def total(lines):\n    return sum(lines)\n\n\ndef _tax():\n    pass\n",
            "src/auth/__init__.py": "",
            "src/auth/login.py": "from billing.invoice import total\n",
            "src/mail/__init__.py": "",
            "src/mail/send.py": "import auth.login\n",
            "tests/test_invoice.py": "",
        }
    )
    project.commit()
    return project
