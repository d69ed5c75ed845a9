"""A regular package, so that it wins over the stray `tests` package in the TFLite converter's wheel."""
