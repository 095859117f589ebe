import unittest

from price import discounted


class Discounts(unittest.TestCase):
    def test_a_tenth(self):
        self.assertEqual(discounted(1000, 10), 900)

    def test_never_below_zero(self):
        self.assertEqual(discounted(1000, 150), 0)
