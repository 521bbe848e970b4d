"""One reader for each annotation format. All of them feed a ``Builder``."""
