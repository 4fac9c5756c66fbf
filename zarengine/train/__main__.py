"""`deepspeed --module zarengine.train RECIPE [key=value...]`."""

import sys

from zarengine.cli import main

main(["train", *(argument for argument in sys.argv[1:] if not argument.startswith("--local_rank="))])
