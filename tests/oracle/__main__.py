"""Remake the stored answers: python -m tests.oracle"""

from tests.oracle.answers import write_answers

write_answers()
