import pytest


@pytest.fixture
def shop(project):
    project.write(
        {
            "src/shop/__init__.py": "from shop import cart, money, report\n",
            "src/shop/money.py": "def round_half(amount):\n    return round(amount)\n\n\nLIMIT = 3\n",
            "src/shop/cart.py": (
                "from shop.money import LIMIT, round_half\n\n\n"
                "class Cart:\n"
                "    def total(self):\n"
                "        return round_half(min(2, LIMIT))\n"
            ),
            "src/shop/report.py": (
                "def pad(text): ...\ndef head(): pad('a')\ndef foot(): pad('b')\ndef title(): ...\n"
            ),
            "tests/test_money.py": "import shop\ndef test_rounds():\n    shop.money.round_half(1)\n",
            "tests/test_checkout.py": "import shop\ndef test_total():\n    shop.cart.Cart().total()\n",
            "tests/test_title.py": "import shop\ndef test_title():\n    shop.report.title()\n",
        }
    )
    project.commit()
    return project
