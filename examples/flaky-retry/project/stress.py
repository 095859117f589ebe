"""Run the tests 200 times, and stop at the first failure."""

import unittest

unittest.main(module=None, argv=["stress", "--failfast", "--quiet"] + ["test_retry"] * 200)
