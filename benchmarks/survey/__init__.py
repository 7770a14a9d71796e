"""Every model and command at three sizes, to show how its cost grows."""
