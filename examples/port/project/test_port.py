import unittest

from median import median
from percent import percent
from slug import slug


class PortTest(unittest.TestCase):
    def test_slug(self) -> None:
        self.assertEqual(slug("Hello, World 2!"), "hello-world-2")

    def test_median(self) -> None:
        self.assertEqual(median([10, 1, 4, 2]), 3)

    def test_percent(self) -> None:
        self.assertEqual(percent(1, 8), 13)
