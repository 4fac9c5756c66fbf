"""`python -m zarengine`."""

from zarengine.cli import main

main()
