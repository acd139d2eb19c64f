"""One package for each API. `base` says what a dialect does, and `rules` has what two share."""
