"""`symgbic`, and `python -m symgbic`."""

from symgbic.interrupts import ending_on_signals


def start() -> None:
    # Ctrl-C is most likely during the imports, which are half of a short run.
    with ending_on_signals():
        from symgbic.cli.main import main

        main()


if __name__ == "__main__":
    start()
