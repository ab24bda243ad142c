"""The made-up coffee shop that the demo's company runs: its code, and a month of its checkouts."""

import os
import random
import subprocess
from datetime import timedelta
from pathlib import Path

from django.utils import timezone

CHECK = "python3 -m unittest --quiet"

FILES = {
    "AGENTS.md": f"Money is in cents. `{CHECK}` must pass, and every rule has a test.\n",
    ".gitignore": "__pycache__/\n",
    "shipping.py": '''\
"""What an order costs to ship."""

STANDARD = 690
EXPRESS_EXTRA = 900


def shipping_cost(basket, express=False):
    return STANDARD + (EXPRESS_EXTRA if express else 0)
''',
    "test_shipping.py": """\
import unittest

from shipping import shipping_cost


class ShippingCost(unittest.TestCase):
    def test_a_small_basket_pays_the_standard_rate(self):
        self.assertEqual(shipping_cost(1800), 690)

    def test_express_costs_nine_dollars_more_for_any_basket(self):
        for basket in (1800, 12000):
            self.assertEqual(shipping_cost(basket, express=True) - shipping_cost(basket), 900)
""",
}


def make_repository(folder: Path) -> None:
    folder.mkdir()
    for name, content in FILES.items():
        (folder / name).write_text(content)
    author = ("-c", "user.name=Fernleaf Coffee", "-c", "user.email=shop@fernleaf.example")
    # The person's own git settings, such as signing and hooks, have no place here.
    env = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
    for step in (["init", "--initial-branch=main"], ["add", "."], ["commit", "-m", "Charge for shipping"]):
        subprocess.run(["git", *author, *step], cwd=folder, env=env, check=True, capture_output=True)


def checkouts_csv() -> bytes:
    """Customers with large baskets expect free shipping, and leave more often when they see none."""
    chance, first_day = random.Random(7), timezone.localdate() - timedelta(days=30)
    rows = ["date,basket_usd,shipping_usd,outcome"]
    for number in range(600):
        basket = 12 + chance.gammavariate(2, 17)
        outcome = "abandoned" if chance.random() < (0.41 if basket >= 50 else 0.17) else "paid"
        rows.append(f"{first_day + timedelta(days=number // 20)},{basket:.2f},6.90,{outcome}")
    return "\n".join([*rows, ""]).encode()
