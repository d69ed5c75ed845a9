"""`doctor`."""

from argparse import Namespace

from hwgen.cli.flags import Commands


def register(commands: Commands) -> None:
    commands("doctor", _doctor, "list the outside programs found, and how to get the rest")


def _doctor(given: Namespace) -> None:
    from hwgen.flow.verbs.doctor import doctor
    from hwgen.tools import cache_root

    for each in doctor():
        state = "found" if each.found else "missing"
        print(f"{state:8} {each.name:27} for {each.purpose}: {each.found or each.remedy}")
    print(f"The cache is {cache_root()}; HWGEN_CACHE moves it.")
