import unittest

from cart import total


class TotalTest(unittest.TestCase):
    def test_the_discount_is_taken_off(self) -> None:
        self.assertEqual(total([300, 200], 50), 450)
