"""`python -m symgbic`."""

from symgbic.cli.main import main

main()
