import unittest

from retry import CAP, delay


class RetryTest(unittest.TestCase):
    def test_delay_is_capped(self):
        self.assertLessEqual(delay(10), CAP)

    def test_delay_grows(self):
        self.assertLess(delay(0), delay(4))
