"""The kjit command: hands over to the program that the package carries."""

import os
import signal
import sys

from ._files import find_file


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that
    os.execv(find_file("bin", "kjit"), ["kjit", *sys.argv[1:]])


if __name__ == "__main__":
    main()
