"""`python -m annotate_app`, which is how `accelerate launch` starts it."""

from annotate_app.cli import main

main(prog_name="annotate-app")
